"""Spectral Wavelet Dropout (Cakaj, Mehnert and Yang, 2024)."""

from dataclasses import replace

from ..declarations.accepted import Accepted, choice, several, whole
from ..declarations.setting import Setting, Settings, Trait
from ..declarations.wavelets import MAX_LEVELS, band_names, check_bands, check_wavelet
from .layer_method import PLACEMENT, PLACEMENT_1D, STAGES, LayerMethod, P

_NAMES = band_names(1, MAX_LEVELS) + band_names(2, 1)


def _checked_bands(run: Settings, bands: list[str] | None = None) -> list[str]:
    return list(check_bands(bands, 1 if run["method"] == "swd1d" else 2, run["levels"]))


BANDS = Setting(
    "bands",
    several(choice(_NAMES), order=_NAMES.index),
    _checked_bands,
    Trait.FREE,
    check=_checked_bands,
)
"""The bands that SWD may drop: in 1D `A` and, finest first, `L1` onwards; in 2D the others.
Default: all but `A` or `LL`."""

WAVELET = Setting(
    "wavelet",
    Accepted("a discrete PyWavelets name, except `dmey`", str, after=check_wavelet),
    "db3",
)
"""For SWD."""

LEVELS = Setting("levels", whole(1, MAX_LEVELS), 3)
"""The depth of SWD's transform. Default: 3 in 1D, 1 in 2D."""


class Swd1d(LayerMethod, name="swd1d"):
    aliases, layer_name = ("1dswd",), "WaveletDropout1d"
    settings = P, STAGES, PLACEMENT_1D, BANDS, WAVELET, LEVELS


class Swd2d(LayerMethod, name="swd2d"):
    aliases, layer_name = ("2dswd",), "WaveletDropout2d"
    settings = P, STAGES, PLACEMENT, BANDS, WAVELET, replace(LEVELS, default=1)
