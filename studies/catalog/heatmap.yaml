# Figures 5 and 6: the score of ResNet-50 with 2D-SFD over p and eta, on CIFAR.
name: heatmap
base: {model: resnet50}
across: {dataset: [cifar10, cifar100]}
arms:
  baseline: {}
  2D-SFD:
    method: sfd2d
    search:
      p: {low: 0.1, high: 0.5, step: 0.1}
      eta: {low: 0, high: 0.4, step: 0.1}
sampler: grid
