# 1D-SWD against a baseline, with every stage and placement, on a tenth of CIFAR-10.
name: swd
base: {dataset: parquet, data_dir: cifar10, train_size: 5000, model: resnet18, width: 16, epochs: 16}
arms:
  baseline: {}
  1D-SWD:
    method: swd1d
    p: 0.1
    search: {stages: [1, 2, 3, 4], placement: [before_conv, after_conv]}
