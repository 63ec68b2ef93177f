"""Spectral Wavelet Dropout (Cakaj, Mehnert and Yang, 2024)."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor

from ..declarations.wavelets import band_names, check_bands, check_wavelet
from .dropout_layer import DropoutLayer
from .wavelet_filter import scale_bands


class _WaveletDropout(DropoutLayer):
    dims: ClassVar[int]

    def __init__(
        self, p: float, bands: str | Iterable[str] | None, wavelet: str, levels: int
    ) -> None:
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
        self,
        p: float,
        bands: str | Iterable[str] | None = None,
        wavelet: str = "db3",
        levels: int = 3,
    ) -> None:
        super().__init__(p, bands, wavelet, levels)


class WaveletDropout2d(_WaveletDropout):
    """Drops bands of the 2D DWT of each map.

    Each of `bands` (LL, LH, HL, HH; by default all but LL) is zeroed with probability `p` and
    otherwise scaled by 1/(1−p). One draw serves the whole batch and all levels.
    """

    dims = 2

    def __init__(
        self,
        p: float,
        bands: str | Iterable[str] | None = None,
        wavelet: str = "db3",
        levels: int = 1,
    ) -> None:
        super().__init__(p, bands, wavelet, levels)
