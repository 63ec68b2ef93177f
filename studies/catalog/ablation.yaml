# Beyond the paper: a recipe with SWD, less one component at a time, on CIFAR-100.
name: ablation
base: {dataset: cifar100, model: resnet18}
components:
  SWD: {method: swd1d, search: {p: [0.1, 0.2, 0.3], stages: [3, 4]}}
  mixup: {search: {mixup: [0.2, 1]}}
  smoothing: {label_smoothing: 0.1}
  erasing: {erasing: 0.25}
design: leave-one-out
