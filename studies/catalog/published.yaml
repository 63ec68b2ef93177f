# The published winners of Tables VIII, IX, XI and XII, retrained on CIFAR with no search.
# The paper gives no stage for SFD in VGG-16, so those rows take the default, 4. The 2D values
# assume that Table IX has the row order of Table VIII. Two of them are doubtful, as marked.
name: published
across:
  dataset: [cifar10, cifar100]
  model: [resnet18, resnet34, resnet50, vgg16]
arms:
  baseline: {}
  1D-SFD:
    method: sfd1d
    where:
      - {dataset: cifar10, model: resnet18, p: 0.1, eta: 0.1, stages: 4}
      - {dataset: cifar10, model: resnet34, p: 0.3, eta: 0.5, stages: 4}
      - {dataset: cifar10, model: resnet50, p: 0.2, eta: 0.1, stages: 4}
      - {dataset: cifar10, model: vgg16, p: 0.3, eta: 0.4}
      - {dataset: cifar100, model: resnet18, p: 0.2, eta: 0.2, stages: 4}
      - {dataset: cifar100, model: resnet34, p: 0.1, eta: 0.0, stages: 4}
      - {dataset: cifar100, model: resnet50, p: 0.3, eta: 0.1, stages: 4}
      - {dataset: cifar100, model: vgg16, p: 0.4, eta: 0.1}
  1D-SWD:
    method: swd1d
    where:
      - {dataset: cifar10, model: resnet18, p: 0.1, stages: 3}
      - {dataset: cifar10, model: resnet34, p: 0.2, stages: 3}
      - {dataset: cifar10, model: resnet50, p: 0.2, stages: 4}
      - {dataset: cifar10, model: vgg16, p: 0.1, stages: 4}
      - {dataset: cifar100, model: resnet18, p: 0.1, stages: 4}
      - {dataset: cifar100, model: resnet34, p: 0.1, stages: 4}
      - {dataset: cifar100, model: resnet50, p: 0.1, stages: 4}
      - {dataset: cifar100, model: vgg16, p: 0.2, stages: 4}
  2D-SFD:
    method: sfd2d
    where:
      - {dataset: cifar10, model: resnet18, p: 0.1, eta: 0.2, stages: 4}
      - {dataset: cifar10, model: resnet34, p: 0.4, eta: 0.3, stages: 4}  # p is doubtful
      - {dataset: cifar10, model: resnet50, p: 0.4, eta: 0.4, stages: 4}
      - {dataset: cifar10, model: vgg16, p: 0.1, eta: 0.4}
      - {dataset: cifar100, model: resnet18, p: 0.1, eta: 0.1, stages: 4}
      - {dataset: cifar100, model: resnet34, p: 0.2, eta: 0.0, stages: 4}
      - {dataset: cifar100, model: resnet50, p: 0.2, eta: 0.0, stages: 4}
      - {dataset: cifar100, model: vgg16, p: 0.4, eta: 0.5}
  2D-SWD:
    method: swd2d
    where:
      - {dataset: cifar10, model: resnet18, p: 0.1, stages: 3}
      - {dataset: cifar10, model: resnet34, p: 0.2, stages: 4}
      - {dataset: cifar10, model: resnet50, p: 0.2, stages: 4}
      - {dataset: cifar10, model: vgg16, p: 0.5, stages: 4}  # p is doubtful
      - {dataset: cifar100, model: resnet18, p: 0.2, stages: 4}
      - {dataset: cifar100, model: resnet34, p: 0.2, stages: 4}
      - {dataset: cifar100, model: resnet50, p: 0.1, stages: 4}
      - {dataset: cifar100, model: vgg16, p: 0.2, stages: 4}
