# Table IV: Faster R-CNN on Pascal VOC with the four spectral methods. Needs --set data_dir=...
name: voc
base: {dataset: voc, model: faster_rcnn, stages: 3}
arms:
  baseline: {}
  1D-SFD: {method: sfd1d}
  1D-SWD: {method: swd1d}
  2D-SFD: {method: sfd2d}
  2D-SWD: {method: swd2d}
search:
  p: {low: 0.1, high: 0.5, step: 0.1}
  eta: {low: 0, high: 0.4, step: 0.1}
