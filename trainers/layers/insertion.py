"""Puts a layer beside the convolutions, or after the blocks, of any model."""

import copy
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from torch import nn
from torch.nn.modules.lazy import LazyModuleMixin

from .blocks import BlockSlot, blocks_of
from .slots import CONVOLUTIONS, Slot, attach, own_children, own_modules

AnyModule = TypeVar("AnyModule", bound=nn.Module)

_PLACEMENTS = ("after_conv", "before_conv", "after_block")


def _places(module: nn.Module, placement: str) -> list[nn.Module]:
    if isinstance(module, Slot):
        return []
    if placement == "after_block":
        return blocks_of(module)
    return [part for part in own_modules(module) if isinstance(part, CONVOLUTIONS)]


def _find(model: nn.Module, name: str, placement: str) -> list[nn.Module]:
    own = set(own_modules(model))
    modules = {key: m for key, m in model.named_modules(remove_duplicate=False) if m in own}
    if name in modules and (found := _places(modules[name], placement)):
        return found

    def choices(parent: str) -> list[str]:
        children = own_children(modules[parent]) if parent in modules else {}
        usable = (key for key, child in children.items() if _places(child, placement))
        return [f"{parent}.{key}".lstrip(".") for key in usable]

    # Offer the parts of the deepest parent that exists.
    parent = str(name)
    while parent and not choices(parent):
        parent = parent.rpartition(".")[0]
    kind = "submodules" if placement == "after_block" else "submodules that hold a convolution"
    raise ValueError(
        f"names must be {kind}, not {name!r}; "
        f"the choices are: {', '.join(choices(parent)) or 'none in this model'}"
    )


def _lineage(model: nn.Module, module: nn.Module) -> list[nn.Module]:
    """The module, its parent, and so on up to the model."""
    path = next(name for name, each in model.named_modules() if each is module).split(".")
    return [model.get_submodule(".".join(path[:depth])) for depth in range(len(path), -1, -1)]


def _build(
    layer: Callable[[], nn.Module] | nn.Module, place: nn.Module, model: nn.Module
) -> nn.Module:
    if any(isinstance(part, LazyModuleMixin) for part in place.modules()):
        # The first call replaces their class.
        raise ValueError("model has lazy modules: call it once before inserting layers")
    built = copy.deepcopy(layer) if isinstance(layer, nn.Module) else layer()
    if not isinstance(built, nn.Module):
        raise ValueError(f"layer must return a torch.nn.Module, not {built!r}")
    weight = next(chain(place.parameters(), model.parameters()), None)
    return built if weight is None else built.to(weight.device, weight.dtype)


def insert(
    model: AnyModule,
    layer: Callable[[], nn.Module] | nn.Module,
    names: str | Sequence[str],
    placement: str = "after_conv",
) -> AnyModule:
    """Put a layer beside each convolution, or after each block, of the named submodules, in place.

    `layer` is a factory, or a module to copy: every place gets its own. It becomes a child of the
    convolution or block, so existing `state_dict` keys stay as they are, and any parameters it has
    are trained, moved and saved with the model. Insert before making the optimiser.
    """
    if placement not in _PLACEMENTS:
        raise ValueError(f"placement must be one of {', '.join(_PLACEMENTS)}, not {placement!r}")
    if not callable(layer):
        raise ValueError(f"layer must be a module or a function that makes one, not {layer!r}")
    listed = names if isinstance(names, Sequence) and not isinstance(names, str) else [names]
    if not listed:
        raise ValueError(f"names must hold at least one submodule's name, not {names!r}")
    # Everything that can fail comes before the first change. Overlapping names count once.
    places = dict.fromkeys(place for name in listed for place in _find(model, name, placement))
    for place in places:
        if not isinstance(getattr(place, placement, Slot()), Slot):
            raise ValueError(f"{type(place).__name__} has an attribute {placement} of its own")
    layers = [_build(layer, place, model) for place in places]
    for place, built in zip(places, layers, strict=True):
        slot = BlockSlot().learn(_lineage(model, place)) if placement == "after_block" else None
        attach(place, placement, built, slot)
    return model
