"""The linear map behind wavelet dropout, as an operator that saves no activation."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from ..declarations.wavelets import band_names
from .transforms.dwt import Dwt, by_filters
from .transforms.maps import packed
from .transforms.wavelet_matrices import by_axis, by_one_matrix


def _method(x: Tensor, dwt: Dwt) -> Callable[[Tensor, tuple[float, ...], Dwt], Tensor]:
    """The fastest for these maps, as measured on a CPU."""
    height, width = x.shape[2:]
    if x.element_size() > 2:
        return by_one_matrix if height * width <= 64 else by_filters
    # Products are four times as fast in half precision, so matrices pay on larger maps.
    if dwt.dims == 1 or dwt.levels > 1:
        return by_one_matrix if height * width <= 256 else by_filters
    if height * width <= 144:
        return by_one_matrix
    return by_axis if max(height, width) <= 64 else by_filters


def compute(
    x: Tensor,
    kept: Tensor,
    p: Tensor,
    bands: str,
    wavelet: str,
    levels: int,
    dims: int,
    transpose: bool,
) -> Tensor:
    """Scale those of `bands` that are `kept`, and zero the rest; or apply that map's transpose.

    `bands` are separated by spaces. `kept`, with an entry for every band, and `p` are on the CPU.
    """
    if x.is_cuda and torch.cuda.is_current_stream_capturing():
        raise RuntimeError("wavelet dropout cannot be in a CUDA graph: one mask would be replayed")
    gains = []
    for name, stays in zip(band_names(dims, levels), kept.tolist(), strict=True):
        if name not in bands.split():
            gains.append(1.0)
        else:
            gains.append(1 / (1 - p.item()) if stays else 0.0)
    x, dwt = packed(x), Dwt(wavelet, levels, dims, transpose)
    return _method(x, dwt)(x, tuple(gains), dwt)


def _save(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, *ctx.options, ctx.transpose = inputs  # the map is linear, so no activation is needed


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    of_others = [None for _ in ctx.needs_input_grad[1:]]
    return scale_bands(grad, *ctx.options, not ctx.transpose), *of_others


# An operator hides the caches and the choice of method from torch.compile. The compiler's disk
# cache knows it by name, so rename it if its fake or its backward pass changes.
scale_bands = torch.library.custom_op(
    "bandsweep::scale_bands", compute, mutates_args=(), tags=[torch.Tag.cudagraph_unsafe]
)
scale_bands.register_fake(lambda x, *_: torch.empty_like(packed(x)))
scale_bands.register_autograd(_backward, setup_context=_save)
