"""Puts a layer beside the convolutions of any model."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from torch import Tensor, nn

from .wavelet_gain import WaveletGain2d

Model = TypeVar("Model", bound=nn.Module)

_CONVOLUTIONS = (nn.Conv2d, nn.ConvTranspose2d, WaveletGain2d)
_PLACEMENTS = ("after_conv", "before_conv")


# The hooks find the layers through their argument, so a copied model runs its own.
def _run_before(conv: nn.Module, args: tuple[Any, ...]) -> tuple[Any, ...]:
    return conv.get_submodule("before_conv")(args[0]), *args[1:]


def _run_after(conv: nn.Module, args: tuple[Any, ...], output: Tensor) -> Any:
    return conv.get_submodule("after_conv")(output)


def _convolutions(module: nn.Module) -> Iterator[nn.Module]:
    """The model's own convolutions: not those inside a layer that was inserted earlier."""
    if isinstance(module, _CONVOLUTIONS):
        yield module
    else:
        for child in module.children():
            yield from _convolutions(child)


def _choices(module: nn.Module) -> list[str]:
    return [
        name for name, child in module.named_children() if any(True for _ in _convolutions(child))
    ]


def _find(model: nn.Module, name: str) -> list[nn.Module]:
    modules = dict(model.named_modules(remove_duplicate=False))
    if name in modules and (found := list(_convolutions(modules[name]))):
        return found
    # Offer the parts of the deepest parent that exists.
    parent = str(name)
    while parent and not (parent in modules and _choices(modules[parent])):
        parent = parent.rpartition(".")[0]
    choices = [f"{parent}.{child}".lstrip(".") for child in _choices(modules[parent])]
    raise ValueError(
        f"names must be submodules that hold a convolution, not {name!r}; "
        f"the choices are: {', '.join(choices) or 'none in this model'}"
    )


def _build(layer: Callable[[], nn.Module] | nn.Module, conv: nn.Module) -> nn.Module:
    built = copy.deepcopy(layer) if isinstance(layer, nn.Module) else layer()
    if not isinstance(built, nn.Module):
        raise ValueError(f"layer must return a torch.nn.Module, not {built!r}")
    weight = next(conv.parameters())
    return built.to(weight.device, weight.dtype)


def insert(
    model: Model,
    layer: Callable[[], nn.Module] | nn.Module,
    names: str | Sequence[str],
    placement: str = "after_conv",
) -> Model:
    """Put a layer before or after each convolution in the named submodules, in place.

    `layer` is a factory, or a module to copy: every convolution gets its own. It becomes a child
    of the convolution, so existing `state_dict` keys stay as they are, and any parameters it has
    are trained, moved and saved with the model. Insert before making the optimiser.
    """
    if placement not in _PLACEMENTS:
        raise ValueError(f"placement must be {' or '.join(_PLACEMENTS)}, not {placement!r}")
    if not callable(layer):
        raise ValueError(f"layer must be a module or a function that makes one, not {layer!r}")
    listed = names if isinstance(names, Sequence) and not isinstance(names, str) else [names]
    if not listed:
        raise ValueError(f"names must hold at least one submodule's name, not {names!r}")
    # Everything that can fail comes before the first change. Overlapping names count once.
    convolutions = dict.fromkeys(conv for name in listed for conv in _find(model, name))
    layers = [_build(layer, conv) for conv in convolutions]
    for conv, built in zip(convolutions, layers, strict=True):
        if not hasattr(conv, placement):
            conv.add_module(placement, nn.Sequential())
            if placement == "before_conv":
                conv.register_forward_pre_hook(_run_before)
            else:
                conv.register_forward_hook(_run_after)
        getattr(conv, placement).append(built).train(conv.training)
    return model
