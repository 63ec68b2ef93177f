"""Do once, before any run, what each run would otherwise do or fail at on its own."""

from .data import open_source
from .data.decoding import decoded, verify
from .data.source import select, streams
from .data.voc import CLASSES
from .errors import InputError, SettingError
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
    if source.test.fingerprint == source.train.fingerprint:
        raise InputError(
            f"{source.test.name}: expected test images, but these are the training images"
        )
    own = [key for key in ("method", "model") if is_callable_name(settings[key])]
    if own or settings["weights"] != "none":
        _try_model(settings, code, own)


def _try_model(settings: Settings, code: UserCode, own: list[str]) -> None:
    import torch

    from .models import build_model, try_batch

    classes = len(CLASSES if detects(settings) else open_source(settings, code).classes)
    with torch.random.fork_rng(devices=[]):
        model = build_model(settings, classes, code)
        if not own:
            return
        output = try_batch(model, settings, code, own)
    shape = tuple(output.shape) if isinstance(output, torch.Tensor) else type(output).__name__
    if not detects(settings) and shape != (2, classes):
        raise SettingError(
            own[-1], f"expected logits of shape {(2, classes)} for 2 images, not {shape}"
        )
