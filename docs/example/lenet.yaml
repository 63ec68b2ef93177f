# LeNet against WaveLeNet on 1,000 and 2,000 images of CIFAR-10.
name: lenet
base: {dataset: parquet, data_dir: cifar10, epochs: 40}
across: {train_size: [1000, 2000]}
arms:
  LeNet: {model: lenet}
  WaveLeNet: {model: wavelenet}
