"""Argument checks that the layers share."""

from numbers import Integral, Real

import torch
from torch import Tensor


def check_rate(name: str, value: object) -> Tensor:
    """A number in [0, 1), as a CPU scalar.

    torch.compile takes a tensor as an input, where it would bake a float into the graph.
    A CPU scalar can be read, and mixed with tensors on any device, without synchronising.
    """
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise ValueError(f"{name} must be a number, at least 0 and below 1, not {value!r}")
    with torch.inference_mode(False):  # a rate set during validation must serve in training
        return torch.tensor(float(value), dtype=torch.float64, device="cpu")


def check_count(name: str, value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a whole number, at least 1, not {value!r}")
    return int(value)


def check_maps(x: Tensor) -> None:
    if x.ndim != 4 or not x.is_floating_point():
        raise ValueError(
            f"input must be floating-point maps of shape (N, C, H, W), "
            f"not {x.dtype} of shape {tuple(x.shape)}"
        )
