"""Spectral Wavelet Dropout (Cakaj, Mehnert and Yang, 2024)."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import torch
from torch import Tensor

from ..declarations.wavelets import band_names, check_bands, check_wavelet
from .dropout_layer import DropoutLayer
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


Bands = str | Iterable[str] | None


class _WaveletDropout(DropoutLayer):
    dims: ClassVar[int]

    def __init__(self, p: float, bands: Bands, wavelet: str, levels: int) -> None:
        super().__init__(p)
        self.bands = check_bands(bands, self.dims, levels)
        self.wavelet = check_wavelet(wavelet)
        self.levels = levels

    def _drop(self, x: Tensor) -> Tensor:
        # Drawn on the CPU, so that reading the draw never waits for a GPU.
        count = len(band_names(self.dims, self.levels))
        kept = torch.rand(count, dtype=torch.float32, device="cpu") >= self._p
        options = " ".join(self.bands), self.wavelet, self.levels, self.dims
        y: Tensor = scale_bands(x, kept, self._p, *options, False)
        return y

    def extra_repr(self) -> str:
        return f"p={self.p}, bands={self.bands}, wavelet={self.wavelet!r}, levels={self.levels}"


class WaveletDropout1d(_WaveletDropout):
    """Drops bands of the DWT of each map, flattened row by row.

    Each of `bands` (A, and L1, the finest, to L<levels>; by default all but A) is zeroed with
    probability `p` and otherwise scaled by 1/(1−p). One draw serves the whole batch.
    """

    dims = 1

    def __init__(
        self, p: float, bands: Bands = None, wavelet: str = "db3", levels: int = 3
    ) -> None:
        super().__init__(p, bands, wavelet, levels)


class WaveletDropout2d(_WaveletDropout):
    """Drops bands of the 2D DWT of each map.

    Each of `bands` (LL, LH, HL, HH; by default all but LL) is zeroed with probability `p` and
    otherwise scaled by 1/(1−p). One draw serves the whole batch and all levels.
    """

    dims = 2

    def __init__(
        self, p: float, bands: Bands = None, wavelet: str = "db3", levels: int = 1
    ) -> None:
        super().__init__(p, bands, wavelet, levels)
