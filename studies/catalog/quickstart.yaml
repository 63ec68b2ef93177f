# A first study: SWD and SFD against a baseline on handwritten digits, in about a minute.
name: quickstart
base: {dataset: digits, image_size: 16, model: resnet18, width: 8, epochs: 8}
arms:
  baseline: {}
  1D-SWD:
    method: swd1d
    search: {p: [0.1, 0.2, 0.3], stages: [2, 3], bands: [L1, [L1, L2, L3]]}
  2D-SFD:
    method: sfd2d
    search: {p: [0.1, 0.2, 0.3], eta: [0, 0.2], stages: [2, 3]}
budget: 8
seeds: 5
