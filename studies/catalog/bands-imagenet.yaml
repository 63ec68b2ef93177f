# Table VII: which bands 1D-SWD may drop, on ImageNet. Needs --set data_dir=...
name: bands-imagenet
base: {dataset: imagenet, model: resnet50}
arms:
  baseline: {}
  1D-SWD:
    method: swd1d
    p: 0.2
    stages: 4
    ablate: {bands: [A, L1, L2, L3, [L1, L2, L3]]}
seeds: 4
