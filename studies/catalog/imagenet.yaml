# Tables III and X: ResNet-50 on ImageNet with four kinds of dropout. Needs --set data_dir=...
name: imagenet
base: {dataset: imagenet, model: resnet50}
arms:
  baseline: {}
  Dropout2d: {method: dropout2d}
  DropBlock: {method: dropblock}
  1D-SWD: {method: swd1d}
  2D-SFD: {method: sfd2d}
search:
  p: [0.1, 0.2, 0.3]
  eta: [0, 0.1, 0.2]
seeds: 4
