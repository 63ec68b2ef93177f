"""torchvision's Faster R-CNN on our ResNet-50 with a feature pyramid."""

from typing import Any, Self

from torch import Tensor, nn
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead

from ..data.normalisation import fixed_statistics
from ..declarations.known import Settings
from .resnet import resnet


class _Detector(FasterRCNN):  # type: ignore[misc]
    fixed_norms: tuple[nn.Module, ...] = ()  # these keep their statistics while training

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for norm in self.fixed_norms:
            norm.eval()
        return self


def _as_float32(module: nn.Module, inputs: Any, output: Any) -> Any:
    if isinstance(output, Tensor):
        return output.float()
    if isinstance(output, dict):
        return type(output)((key, value.float()) for key, value in output.items())
    return type(output)(_as_float32(module, inputs, part) for part in output)


def faster_rcnn(settings: Settings, classes: int) -> nn.Module:
    """`classes` leaves out the background. The pyramid and the head scale with `width`."""
    width = settings["width"]
    body = resnet({"model": "resnet50", "width": width, "stem": "imagenet"}, 1)
    stages = {f"layer{n + 1}": str(n) for n in range(4)}
    mean, deviation = fixed_statistics(settings)
    model = _Detector(
        BackboneWithFPN(body, stages, [width * 4 * 2**n for n in range(4)], width * 4),
        min_size=settings["image_size"],
        max_size=settings["max_size"],
        image_mean=mean,
        image_std=deviation,
        box_head=TwoMLPHead(width * 4 * 7 * 7, width * 16),
        box_predictor=FastRCNNPredictor(width * 16, classes + 1),
    )
    count = settings["frozen_stages"]
    names = ["conv1", "bn1", *list(stages)[:count]] if count else []
    frozen = nn.ModuleList(body.get_submodule(name) for name in names).requires_grad_(False)
    fixed = body if settings["frozen_bn"] else frozen
    model.fixed_norms = tuple(m for m in fixed.modules() if isinstance(m, nn.BatchNorm2d))
    # Anchors and boxes take the dtype of these outputs; bfloat16 would round them by pixels.
    for part in model.backbone, model.rpn.head, model.roi_heads.box_predictor:
        part.register_forward_hook(_as_float32)
    return model.train()
