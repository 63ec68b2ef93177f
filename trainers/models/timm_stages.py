"""The numbered stages of a timm model, from the places where timm takes its feature maps."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ..lazily import nn

_QUARTERS = 4
_STEM_REDUCTION = 2


def find_stages(model: nn.Module) -> dict[str, Any]:
    """The fields of `Model` that describe them."""
    from ..layers.slots import CONVOLUTIONS

    marks = _marks(model)
    is_plain = len(set(marks.values())) == 1
    stages = _quarters(list(marks)) if is_plain else list(filter(None, _between(model, marks)))
    return {
        "stages": stages,
        "blocks": [[b for name in stage for b in _blocks(model, name)] for stage in stages],
        # A class token reads nothing from the patches that leave the last block.
        "default_stage": max(1, len(stages) - 1) if is_plain else len(stages),
        "without_convolutions": [
            number
            for number, stage in enumerate(stages, 1)
            if not any(isinstance(part, CONVOLUTIONS) for part in _within(model, stage))
        ],
    }


def _within(model: nn.Module, names: list[str]) -> Iterator[nn.Module]:
    return (part for name in names for part in model.get_submodule(name).modules())


def _marks(model: nn.Module) -> dict[str, int]:
    """The modules that give the feature maps, and how many times smaller than the image each is."""
    info: Any = getattr(model, "feature_info", [])
    features = info.get_dicts() if hasattr(info, "get_dicts") else info
    modules = dict(model.named_modules())
    marks = {each["module"]: each["reduction"] for each in features if each["module"] in modules}
    marks.pop("", None)
    if marks:
        return marks
    # A few models list their features under names that they do not have.
    lists = [name for name in modules if re.fullmatch(r"(encoder\.)?(stages|blocks)", name)]
    return {
        f"{name}.{n}": each["reduction"] for name in lists[:1] for n, each in enumerate(features)
    }


def _quarters(blocks: list[str]) -> list[list[str]]:
    """A model that keeps one resolution, such as a ViT, has no stages of its own."""
    count = min(_QUARTERS, len(blocks))
    edges = [len(blocks) * number // count for number in range(count + 1)]
    return [blocks[start:end] for start, end in pairwise(edges)]


def _between(model: nn.Module, marks: dict[str, int]) -> Iterator[list[str]]:
    """The modules from one feature map up to the next, without the stem."""
    from ..layers.blocks import has_weights

    names = [name for name, _ in model.named_modules()]
    spans: dict[str, tuple[int, int]] = {}  # where in `names` each module and its parts lie
    for place, name in enumerate(names):
        steps = name.split(".")
        for owner in (".".join(steps[: depth + 1]) for depth in range(len(steps))):
            spans[owner] = spans.get(owner, (place,))[0], place + 1
    start = None
    for mark, reduction in marks.items():
        if start is None:  # no feature map marks the stem's end, so begin at the first of its kind
            kind = re.sub(r"\d+$", "", mark)
            start = next(n for n, name in enumerate(names) if re.sub(r"\d+$", "", name) == kind)
        parts, end = [], spans[mark][1]
        while start < end:
            name = names[start]
            is_whole = spans[name][1] <= end
            if is_whole and has_weights(model.get_submodule(name)):
                parts.append(name)
            start = spans[name][1] if is_whole else start + 1
        if reduction > _STEM_REDUCTION and not mark.startswith("stem"):
            yield parts


def _blocks(model: nn.Module, name: str) -> list[str]:
    """`insert` finds the blocks of most stages itself. A lone convolution is no block."""
    children = [key for key, _ in model.get_submodule(name).named_children()]
    if children and all(re.fullmatch(r"b\d+", key) for key in children):  # RegNet's
        return [f"{name}.{key}" for key in children]
    return [name] if children else []
