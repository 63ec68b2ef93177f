# Beyond the paper: 1D and 2D SWD with other wavelets and numbers of levels, on CIFAR-10.
name: wavelets
base: {dataset: cifar10, model: resnet18, stages: 3}
arms:
  baseline: {}
  1D-SWD:
    method: swd1d
    ablate: {wavelet: [haar, db3, sym4, bior2.2]}
    search: {levels: [1, 2, 3, 4]}
  2D-SWD:
    method: swd2d
    ablate: {wavelet: [haar, db3, sym4, bior2.2]}
    search: {levels: [1, 2]}
search: {p: [0.1, 0.2, 0.3]}
