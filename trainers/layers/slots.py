"""Makes a module run further layers beside it, and keep its name and its `state_dict` keys."""

from collections.abc import Iterator
from functools import cache
from typing import Any, SupportsIndex

from torch import Tensor, nn

from .wavelet_gain import WaveletGain2d

CONVOLUTIONS = (nn.Conv2d, nn.ConvTranspose2d, WaveletGain2d)
_BEFORE, _AFTER = ("dropout", "before_conv"), ("after_conv", "drop_path", "after_block")


class Slot(nn.Sequential):
    """The layers at one place. It is a child of the module that they stand beside."""

    def run(self, x: Tensor) -> Tensor:
        for layer in self:
            x = layer(x)
        return x

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        raise ValueError(
            "a module that loops over its children cannot have a layer after it; name its parts"
        )


class _WithSlots(nn.Module):
    """Mixed into a module's class, to run its slots.

    Forward hooks would be simpler, but torch.compile does not notice new ones: the graph of a
    plain model would be reused for the same model with layers, and silently skip them.
    """

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        for name in _BEFORE:
            if isinstance(slot := getattr(self, name, None), Slot):
                args = slot.run(args[0]), *args[1:]
        y = super().forward(*args, **kwargs)
        for name in _AFTER:
            if isinstance(slot := getattr(self, name, None), Slot):
                y = slot.run(y)
        return y

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        # The mixed class cannot be imported by name, so a copy or a pickle mixes it again.
        return _blank, (class_of(self),), self.__getstate__()  # type: ignore[no-untyped-call]


class _SequenceWithSlots(_WithSlots):
    """A slot is no step of a `Sequential`."""

    def __iter__(self) -> Iterator[nn.Module]:
        steps = super().__iter__()  # type: ignore[misc]
        return iter([step for step in steps if not isinstance(step, Slot)])

    def __len__(self) -> int:
        return sum(1 for _ in self)


@cache
def _with_slots(kind: type) -> type[nn.Module]:
    mixin = _SequenceWithSlots if issubclass(kind, nn.Sequential) else _WithSlots
    # It keeps the name and the module, by which initialisers and torch.fx know a convolution.
    return type(kind.__name__, (mixin, kind), {"__module__": kind.__module__})


def _blank(kind: type) -> nn.Module:
    return object.__new__(_with_slots(kind))


def class_of(module: nn.Module) -> Any:
    """As it was before it had slots."""
    return type(module).__bases__[1] if isinstance(module, _WithSlots) else type(module)


def attach(module: nn.Module, name: str, layer: nn.Module, slot: Slot | None = None) -> None:
    """Add `layer` to the module's slot `name`. If it has none yet, `slot` becomes that."""
    module.__class__ = _with_slots(class_of(module))
    if not hasattr(module, name):
        module.add_module(name, Slot() if slot is None else slot)
    getattr(module, name).append(layer).train(module.training)


def own_children(module: nn.Module) -> dict[str, nn.Module]:
    """The model's own parts: no layer that was added, and nothing inside a convolution."""
    children = () if isinstance(module, CONVOLUTIONS) else module.named_children()
    return {name: child for name, child in children if not isinstance(child, Slot)}


def own_modules(module: nn.Module) -> Iterator[nn.Module]:
    yield module
    for child in own_children(module).values():
        yield from own_modules(child)
