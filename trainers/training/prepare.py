"""Do once, before any run, what each run would otherwise do or fail at on its own."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from ..config.identity import own_callables
from ..data import open_data
from ..data.decoding import check_and_decode
from ..data.overlap import shared_images
from ..data.public import Published
from ..declarations.setting import Settings
from ..errors import SettingError
from ..lazily import nn, torch
from ..models import model_of
from ..plugins.usercode import UserCode

_PASSES = 100  # a block that runs in one step of ten is missed once in 37,000 models


def prepare(settings: Settings, code: UserCode, *, download: bool = True) -> None:
    """Download, unpack and decode the data, and try out the weights and the user's code."""
    data = open_data(settings, code)
    if download or not isinstance(data.train, Published):
        check_and_decode(settings, data)
    shared_images(settings, code)  # this decodes a set that streams, and so finds a broken file
    own = sorted({key for key, _ in own_callables(settings)} - {"dataset"})
    if own or settings["weights"] != "none":
        _try_model(settings, code, own)


def _try_model(settings: Settings, code: UserCode, own: list[str]) -> None:
    from .assembly import build_model, try_batch

    classes = open_data(settings, code).class_count
    with _seeded(0):
        model = build_model(settings, classes, code)
        if not own:
            return
        output = try_batch(model, settings, code, own)
    shape = tuple(output.shape) if isinstance(output, torch.Tensor) else type(output).__name__
    if not model_of(settings).trunk and shape != (2, classes):
        raise SettingError(
            own[-1], f"expected logits of shape {(2, classes)} for 2 images, not {shape}"
        )
    for stage in settings.get("stages", ()) if "model" in own else ():
        with _seeded(0):  # a new model each time, as NaN would stay in its running means
            _try_stage(build_model(settings, classes, code), str(stage), settings, code)


def _try_stage(model: nn.Module, stage: str, settings: Settings, code: UserCode) -> None:
    """Refuse a stage where no layer can change the logits, so that the method would be a placebo.

    The layers give NaN in place of their output. Unlike a gradient, it passes frozen parts too.
    """
    from .assembly import try_batch

    parts = model.get_submodule(stage).named_modules()
    layers = [part for name, part in parts if name.rpartition(".")[2] == settings["placement"]]
    called = False

    def spoil(layer: nn.Module, inputs: object, output: torch.Tensor) -> torch.Tensor:
        nonlocal called
        called = True
        return output * torch.nan

    def logits(seed: int, spoilt: list[nn.Module]) -> torch.Tensor:
        with _seeded(seed), ExitStack() as hooks:
            for layer in spoilt:
                hooks.enter_context(layer.register_forward_hook(spoil))
            return torch.as_tensor(try_batch(model, settings, code, ["model"]))

    # Compiled code would not notice the hooks.
    with torch.no_grad(), torch.compiler.set_stance("force_eager"):
        for seed in range(_PASSES):  # stochastic depth skips a block in some of them
            try:
                output = logits(seed, layers)
            except SettingError:  # the model minds NaN, so it uses what the layers give
                return
            if called and (output.isnan().any() or not output.equal(logits(seed, []))):
                return
    fault = "drops the output of" if called else "never calls a convolution of"
    raise SettingError(
        "stages",
        f"{settings['model']} {fault} {stage!r} in training, so {settings['method']} would do "
        "nothing there. Name a submodule whose convolutions are called on the way to the logits",
    )


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Seed the global generators for a while."""
    python, numpy = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
