"""Spectral Wavelet Dropout (Cakaj, Mehnert and Yang, 2024)."""

from dataclasses import replace

from ..declarations.accepted import Accepted, choice, several, whole
from ..declarations.setting import Setting, Settings, Trait
from ..declarations.wavelets import MAX_LEVELS, band_names, check_bands, check_wavelet
from .layer_method import PLACEMENT, PLACEMENT_1D, STAGES, LayerMethod, P

_NAMES = band_names(1, MAX_LEVELS) + band_names(2, 1)


def _bands(dims: int) -> Setting:
    def checked(run: Settings, bands: list[str] | None = None) -> list[str]:
        return list(check_bands(bands, dims, run["levels"]))

    return Setting(
        "bands",
        several(choice(_NAMES), order=_NAMES.index),
        "The bands that SWD may drop: `A` and `L1`, the finest, onwards in 1D; the others in 2D",
        checked,
        "all but `A` or `LL`",
        Trait.FREE,
        check=checked,
    )


WAVELET = Setting(
    "wavelet",
    Accepted("a discrete PyWavelets name, except `dmey`", str, after=check_wavelet),
    "For SWD",
    "db3",
)
LEVELS = Setting(
    "levels", whole(1, MAX_LEVELS), "The depth of SWD's transform", 3, "3 in 1D, 1 in 2D"
)


class Swd1d(LayerMethod, name="swd1d"):
    aliases, layer_name = ("1dswd",), "WaveletDropout1d"
    settings = P, STAGES, PLACEMENT_1D, _bands(1), WAVELET, LEVELS


class Swd2d(LayerMethod, name="swd2d"):
    aliases, layer_name = ("2dswd",), "WaveletDropout2d"
    settings = P, STAGES, PLACEMENT, _bands(2), WAVELET, replace(LEVELS, default=1)
