"""Puts a layer beside the convolutions of any model."""

import copy
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, SupportsIndex, TypeVar, cast

from torch import Tensor, nn
from torch.nn.modules.lazy import LazyModuleMixin

from .wavelet_gain import WaveletGain2d

AnyModule = TypeVar("AnyModule", bound=nn.Module)

_CONVOLUTIONS = (nn.Conv2d, nn.ConvTranspose2d, WaveletGain2d)
_PLACEMENTS = ("after_conv", "before_conv")


class _WithLayers(nn.Module):
    """Mixed into a convolution's class, to run the layers that are its children.

    Forward hooks would be simpler, but torch.compile does not notice new ones: the graph of a
    plain model would be reused for the same model with layers, and silently skip them.
    """

    def forward(self, x: Tensor, *args: Any, **kwargs: Any) -> Any:
        if hasattr(self, "before_conv"):
            x = self.get_submodule("before_conv")(x)
        y = super().forward(x, *args, **kwargs)
        return self.get_submodule("after_conv")(y) if hasattr(self, "after_conv") else y

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        # The mixed class cannot be imported by name, so a copy or a pickle mixes it again.
        return _blank, (type(self).__bases__[1],), self.__getstate__()  # type: ignore[no-untyped-call]


@cache
def _with_layers(kind: type) -> type[nn.Module]:
    # It keeps the name and the module, by which initialisers and torch.fx know a convolution.
    return type(kind.__name__, (_WithLayers, kind), {"__module__": kind.__module__})


def _blank(kind: type) -> nn.Module:
    return object.__new__(_with_layers(kind))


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
    if isinstance(conv, LazyModuleMixin):  # its first call replaces its class
        raise ValueError("model has lazy convolutions: call it once before inserting layers")
    built = copy.deepcopy(layer) if isinstance(layer, nn.Module) else layer()
    if not isinstance(built, nn.Module):
        raise ValueError(f"layer must return a torch.nn.Module, not {built!r}")
    weight = next(conv.parameters())
    return built.to(weight.device, weight.dtype)


def insert(
    model: AnyModule,
    layer: Callable[[], nn.Module] | nn.Module,
    names: str | Sequence[str],
    placement: str = "after_conv",
) -> AnyModule:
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
        if not isinstance(conv, _WithLayers):
            conv.__class__ = _with_layers(cast(type, type(conv)))
        if not hasattr(conv, placement):
            conv.add_module(placement, nn.Sequential())
        getattr(conv, placement).append(built).train(conv.training)
    return model
