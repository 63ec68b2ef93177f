# Tables I, II and VIII to XII: four models with SFD and SWD on CIFAR-10 and CIFAR-100.
name: cifar
across:
  dataset: [cifar10, cifar100]
  model: [resnet18, resnet34, resnet50, vgg16]
arms:
  baseline: {}
  1D-SFD: {method: sfd1d}
  1D-SWD: {method: swd1d}
  2D-SFD: {method: sfd2d}
  2D-SWD: {method: swd2d}
search:                   # each is dropped in the arms where it does nothing
  p: {low: 0.1, high: 0.5, step: 0.1}
  eta: {low: 0, high: 0.4, step: 0.1}
  stages: [1, 2, 3, 4]
