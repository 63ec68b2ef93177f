"""Spectral Fourier Dropout, which the wavelet dropout paper compares against."""

from ..declarations.accepted import number
from ..declarations.setting import Setting, Trait
from .layer_method import PLACEMENT, PLACEMENT_1D, STAGES, LayerMethod, P

ETA = Setting("eta", number(0, 1), 0.1, Trait.FREE, label="η")
"""For SFD, the quantile of coefficients that is pruned."""


class Sfd1d(LayerMethod, name="sfd1d"):
    aliases, layer_name = ("1dsfd",), "FourierDropout1d"
    settings = P, ETA, STAGES, PLACEMENT_1D


class Sfd2d(LayerMethod, name="sfd2d"):
    aliases, layer_name = ("2dsfd",), "FourierDropout2d"
    settings = P, ETA, STAGES, PLACEMENT
