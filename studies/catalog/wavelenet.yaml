# Cotter and Kingsbury's Table 1: LeNet against WaveLeNet at six training sizes.
name: wavelenet
across:
  dataset: [cifar10, cifar100]
  train_size: [1000, 2000, 5000, 10000, 20000, 50000]
arms:
  LeNet: {model: lenet}
  WaveLeNet: {model: wavelenet}
