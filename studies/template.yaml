# Check this file with `bandsweep plan FILE`, and run it with `bandsweep run FILE`.
# After an edit, the same command trains only what is new.
name: my-study

base:                     # fixed in every run
  dataset: digits         # cifar10, cifar100, fashion_mnist, imagenet, voc, parquet, folder
  # data_dir: ~/data      # a relative path starts at this file
  # train_size: 5000      # a class-balanced part of the training set
  model: resnet18         # resnet34, resnet50, vgg16, lenet, wavelenet, or module:callable
  width: 8                # channels of the first stage; the paper's ResNets have 64
  epochs: 8

# across:                 # each combination is a comparison of its own
#   train_size: [500, 1000]
# where:                  # settings for some of them, in every arm
#   - {train_size: 500, epochs: 16}

arms:                     # the first arm is the reference
  baseline: {}
  1D-SWD:
    method: swd1d         # swd2d, sfd1d, sfd2d, dropout2d, dropblock, or module:callable
    search:               # tuned on a validation split; the best value is chosen
      p: [0.1, 0.2, 0.3]
      stages: [2, 3]      # [3, 4] as one value means both stages
    # ablate:             # each value is a row, tuned on its own
    #   bands: [L3, [L1, L2, L3]]
  2D-SFD:
    method: sfd2d
    stages: 2
    search:
      p: [0.1, 0.2]
      eta: {low: 0, high: 0.4, step: 0.2}

# components:             # instead of arms, to see what each part of a method adds
#   SWD: {method: swd1d, search: {p: [0.1, 0.2]}}
#   mixup: {mixup: 0.2}
# design: leave-one-out   # add-one, cumulative or factorial

# search:                 # tuned in every arm, the reference too
#   weight_decay: {low: 1e-4, high: 1e-3, log: true}

sampler: auto             # grid, random, qmc, tpe, gp, or module:factory
budget: 25                # search runs per row at most
search_seeds: 1           # runs per tried setting
seeds: 5                  # fresh seeds on which each winner is scored on the test set
# For a verdict, give a range in its place. Each row then gets seeds until it is decided:
#   seeds: {low: 5, high: 30}
# margin: 0.3             # the smallest difference that matters; within it, a row is equivalent
