# Tables V and VI: which bands 1D-SWD may drop, alone and combined, on CIFAR.
name: bands
across:
  dataset: [cifar10, cifar100]
  model: [resnet18, resnet34, resnet50]
arms:
  baseline: {}
  1D-SWD:
    method: swd1d
    ablate:
      bands: [A, L1, L2, L3, [L1, L2], [L1, L3], [L2, L3], [L1, L2, L3], [A, L1, L2, L3]]
    search: {p: [0.1, 0.2], stages: [3, 4, [3, 4]]}
