# Beyond the paper: SWD against the usual regularisers, and with them, on CIFAR-100.
name: regularisers
base: {dataset: cifar100, model: resnet18}
arms:
  baseline: {}
  smoothing: {search: {label_smoothing: [0.05, 0.1, 0.2]}}
  mixup: {search: {mixup: [0.2, 0.5, 1]}}
  CutMix: {search: {cutmix: [0.2, 0.5, 1]}}
  erasing: {search: {erasing: [0.25, 0.5, 0.75]}}
  TrivialAugment: {augment: trivial}
  DropBlock: {method: dropblock}
  SWD: {method: swd1d}
  SWD + mixup: {method: swd1d, search: {mixup: [0.2, 0.5, 1]}}
  SWD + CutMix: {method: swd1d, search: {cutmix: [0.2, 0.5, 1]}}
  SWD + TrivialAugment: {method: swd1d, augment: trivial}
search:                   # each is dropped in the arms that have no layer
  p: [0.1, 0.2, 0.3]
  stages: [3, 4]
