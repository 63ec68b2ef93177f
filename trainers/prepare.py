"""Do once, before any run, what each run would otherwise do or fail at on its own."""

from .data import open_source
from .data.decoding import decoded, verify
from .data.source import select, streams
from .data.voc import CLASSES
from .errors import SettingError
from .plugins import describe
from .tables import Settings, detects
from .usercode import UserCode, is_callable_name


def prepare(settings: Settings, code: UserCode) -> None:
    """Download, unpack and decode the data, and try out the weights and the user's code."""
    source = open_source(settings, code)
    for split in ("validation", "test"):
        _, scored = select(settings, source, split)
        if streams(settings, source):
            verify(scored.part)
        else:
            decoded(scored.part, settings["image_size"])
    own = [key for key in ("method", "model") if is_callable_name(settings[key])]
    if own or settings["weights"] != "none":
        _try_model(settings, code, own)


def _try_model(settings: Settings, code: UserCode, own: list[str]) -> None:
    import torch

    from .models import build_model

    classes = len(CLASSES if detects(settings) else open_source(settings, code).classes)
    with torch.random.fork_rng(devices=[]):
        model = build_model(settings, classes, code)
        if not own:
            return
        size = settings["image_size"]
        images = torch.randn(2, 3, size, size)
        if settings["channels_last"]:
            images = images.contiguous(memory_format=torch.channels_last)
        try:
            output = (model.get_submodule("backbone") if detects(settings) else model)(images)
        except Exception as error:
            names = " with ".join(settings[key] for key in reversed(own))
            problem = f"{names} fails on a batch of 2×3×{size}×{size}: {describe(error, code)}"
            raise SettingError(own[-1], problem) from error
    shape = tuple(output.shape) if isinstance(output, torch.Tensor) else type(output).__name__
    if not detects(settings) and shape != (2, classes):
        raise SettingError(
            own[-1], f"expected logits of shape {(2, classes)} for 2 images, not {shape}"
        )
