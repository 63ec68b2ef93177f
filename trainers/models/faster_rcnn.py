"""torchvision's Faster R-CNN on our ResNet-50 with a feature pyramid."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from typing import Any, Self

from ..data.normalisation import fixed_statistics
from ..declarations.accepted import FLAG, whole
from ..declarations.setting import Setting, Settings
from ..lazily import nn
from .model import DROP_RATES, MODELS, WEIGHTS, WIDTH, Model
from .resnet import resnet

# Freezing random weights would only keep them random.
FROZEN_STAGES = Setting("frozen_stages", whole(0, 4), lambda run: int(run["weights"] != "none"))
"""For `faster_rcnn`: the stem and this many stages do not train. With 0, everything trains.
Default: 1; 0 without weights."""

FROZEN_BN = Setting("frozen_bn", FLAG, lambda run: run["weights"] != "none")
"""For `faster_rcnn`: batch normalisation keeps its statistics. Its scale and shift still train.
Default: true; false without weights."""


def _as_float32(module: nn.Module, inputs: Any, output: Any) -> Any:
    if isinstance(output, dict):
        return type(output)((key, value.float()) for key, value in output.items())
    if isinstance(output, list | tuple):
        return type(output)(_as_float32(module, inputs, part) for part in output)
    return output.float()


def faster_rcnn(settings: Settings, classes: int) -> nn.Module:
    """`classes` leaves out the background. The pyramid and the head scale with `width`."""
    from torchvision.models.detection.backbone_utils import BackboneWithFPN
    from torchvision.models.detection.faster_rcnn import FasterRCNN, FastRCNNPredictor, TwoMLPHead

    class Detector(FasterRCNN):  # type: ignore[misc]
        def train(self, mode: bool = True) -> Self:
            super().train(mode)
            for norm in self.fixed_norms:  # they keep their statistics while training
                norm.eval()
            return self

    width = settings["width"]
    body = resnet({"model": "resnet50", "width": width, "stem": "imagenet"}, 1)
    stages = {f"layer{n + 1}": str(n) for n in range(4)}
    mean, deviation = fixed_statistics(settings)
    model = Detector(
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


def _locate_weights(model: nn.Module, names: Collection[str]) -> tuple[nn.Module, str]:
    """A file holds a whole detector, or a ResNet for its backbone."""
    if any("roi_heads." in name for name in names):
        return model, "roi_heads.box_predictor."
    return model.get_submodule("backbone.body"), "fc."


MODELS["faster_rcnn"] = Model(
    "Faster R-CNN",
    "FRCNN",
    faster_rcnn,
    tuple((f"backbone.body.layer{number}",) for number in range(1, 5)),
    default_stage=3,
    settings=(WIDTH, replace(WEIGHTS, default="imagenet"), FROZEN_STAGES, FROZEN_BN, *DROP_RATES),
    regularisers=(),
    task="detection",
    smallest_image=32,
    smallest_batch=1,
    pretrained="ResNet50_Weights.IMAGENET1K_V1",
    locate_weights=_locate_weights,
    trunk="backbone",
    shortcut=4,
)
