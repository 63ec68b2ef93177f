"""Do once, before any run, what each run would otherwise do or fail at on its own."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy

import numpy as np

from ..config.identity import own_callables
from ..data import open_data
from ..data.decoding import check_and_decode
from ..data.overlap import shared_images
from ..data.pretraining import is_timm, pretraining
from ..data.public import Published
from ..declarations.setting import Settings
from ..errors import SettingError
from ..lazily import nn, torch
from ..methods import methods_of
from ..methods.layer_method import LayerMethod
from ..models import model_of
from ..plugins.usercode import UserCode

_PASSES = 100  # a block that runs in one step of ten is missed once in 37,000 models


def prepare(settings: Settings, code: UserCode, *, download: bool = True) -> None:
    """Download, unpack and decode the data, and try out the weights and the user's code."""
    data = open_data(settings, code)
    if is_timm(settings["model"]):
        _try_size(settings, code)
    if download or not isinstance(data.train, Published):
        check_and_decode(settings, data)
    shared_images(settings, code)  # this decodes a set that streams, and so finds a broken file
    own = sorted({key for key, _ in own_callables(settings)} - {"dataset"})
    foreign = own or (["model"] if is_timm(settings["model"]) else [])
    if foreign or settings["weights"] != "none":
        _try_model(settings, code, foreign)


def _try_size(settings: Settings, code: UserCode) -> None:
    """Only running a timm model tells which images it can take."""
    from .assembly import build_model, try_batch

    with _seeded(0), torch.no_grad():
        model = build_model({**settings, "weights": "none"}, 2, code, [])
        try:
            try_batch(model, settings, code, ["model"])
        except SettingError as error:
            size = pretraining(settings["model"]).image_size
            raise SettingError("image_size", f"{error.message}. Its own size is {size}") from error


def _try_model(settings: Settings, code: UserCode, foreign: list[str]) -> None:
    """`foreign` are the settings that name code which is not ours."""
    from .assembly import build_model, try_batch

    classes = open_data(settings, code).class_count
    with _seeded(0):
        model = build_model(settings, classes, code)
        if not foreign:
            return
        output = try_batch(model, settings, code, foreign)
    shape = tuple(output.shape) if isinstance(output, torch.Tensor) else type(output).__name__
    if not model_of(settings).trunk and shape != (2, classes):
        raise SettingError(
            foreign[-1], f"expected logits of shape {(2, classes)} for 2 images, not {shape}"
        )
    if "model" in foreign and settings.get("dropout") and not is_timm(settings["model"]):
        _try_head(model, classes, settings, code)
    if "model" in foreign or is_timm(settings["model"]):
        for method in _stage_by_stage(settings, code):
            with _seeded(0):  # a new model each time, as NaN would stay in its running means
                _try_stage(build_model(settings, classes, code, [method]), method)


def _try_head(model: nn.Module, classes: int, settings: Settings, code: UserCode) -> None:
    """Refuse `dropout` unless the layer that it stands before is the one that gives the logits."""
    from .assembly import heads, try_batch

    (head,), outputs = heads(model, settings, classes), []
    with (
        _seeded(0),
        torch.compiler.set_stance("force_eager"),
        head.register_forward_hook(lambda module, inputs, output: outputs.append(output)),
    ):
        logits = torch.as_tensor(try_batch(model, settings, code, ["model"]))
    fitting = (output for output in outputs if output.shape == logits.shape)
    if not any(output.softmax(1).allclose(logits.softmax(1), 1e-3) for output in fitting):
        raise SettingError(
            "dropout",
            f"the last torch.nn.Linear with {classes} outputs in {settings['model']} does not give "
            "its logits, so its head is not plain to see. Give the model an argument for its own",
        )


def _stage_by_stage(settings: Settings, code: UserCode) -> Iterator[LayerMethod]:
    """Each layer method, once for each of its stages, as if it had that one alone."""
    for method in methods_of(settings, code):
        if isinstance(method, LayerMethod) and method.values["placement"] != "step":
            for stage in method.values["stages"]:
                alone = copy(method)
                alone.values = {**method.values, "stages": [stage]}
                yield alone


def _try_stage(model: nn.Module, method: LayerMethod) -> None:
    """Refuse a stage where no layer can change the logits, so that the method would be a placebo.

    The layers give NaN in place of their output. Unlike a gradient, it passes frozen parts too.
    """
    from ..layers.slots import Slot
    from .assembly import try_batch

    settings, code, placement = method.values, method.code, method.values["placement"]
    slots = (getattr(part, placement, None) for part in model.modules())
    layers = [slot[-1] for slot in slots if isinstance(slot, Slot)]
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
    (stage,), part = settings["stages"], "block" if placement == "after_block" else "convolution"
    fault = "drops the output of" if called else f"never calls a {part} of"
    raise SettingError(
        "stages",
        f"{settings['model']} {fault} {stage!r} in training, so {settings['method']} would do "
        f"nothing there. Name a submodule whose {part}s are called on the way to the logits",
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
