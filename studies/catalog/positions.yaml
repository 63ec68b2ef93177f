# Behind Tables XI and XII: every stage and placement of each method, on CIFAR.
name: positions
base: {p: 0.1, eta: 0.1}
across:
  dataset: [cifar10, cifar100]
  model: [resnet18, resnet34, resnet50, vgg16]
arms:
  baseline: {}
  1D-SFD: {method: sfd1d}
  1D-SWD: {method: swd1d}
  2D-SFD: {method: sfd2d}
  2D-SWD: {method: swd2d}
search:                   # searched, not ablated, so that the winner is chosen on validation
  stages: [1, 2, 3, 4]
  placement: [before_conv, after_conv]
sampler: grid
