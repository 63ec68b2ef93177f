"""Do once, before any run, what each run would otherwise do or fail at on its own."""

from .data import open_source
from .data.decoding import check_and_decode
from .data.overlap import shared_images
from .errors import SettingError
from .tables import Settings, detects
from .usercode import UserCode, is_callable_name


def prepare(settings: Settings, code: UserCode) -> None:
    """Download, unpack and decode the data, and try out the weights and the user's code."""
    check_and_decode(settings, open_source(settings, code))
    shared_images(settings, code)  # this decodes a set that streams, and so finds a broken file
    own = [key for key in ("method", "model") if is_callable_name(settings[key])]
    if own or settings["weights"] != "none":
        _try_model(settings, code, own)


def _try_model(settings: Settings, code: UserCode, own: list[str]) -> None:
    import torch

    from .models import build_model, try_batch
    from .tasks import class_count

    classes = class_count(open_source(settings, code))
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
