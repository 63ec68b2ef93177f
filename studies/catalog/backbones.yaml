# Beyond the paper: SWD in pretrained EfficientNet, ConvNeXt and ViT, fine-tuned on CIFAR-100.
name: backbones
base: {dataset: cifar100, weights: pretrained}
across:
  model: [timm/efficientnet_b0, timm/convnext_tiny, timm/vit_small_patch16_224]
where:                    # starting points, not tuned; the others keep the recipe's rate
  - {model: timm/efficientnet_b0, lr: 1e-3}
  - {model: timm/vit_small_patch16_224, lr: 1e-4}
arms:
  baseline: {}
  dropout: {search: {dropout: [0.1, 0.2, 0.3]}}
  stochastic depth: {search: {drop_path: [0.1, 0.2, 0.3]}}
  SWD:
    method: swd1d
    placement: after_block
    search: {p: [0.1, 0.2, 0.3], stages: [2, 3]}
