"""Dropout of whole maps (Tompson et al., 2015)."""

from .layer_method import PLACEMENT, STAGES, LayerMethod, P


class ChannelDropout(LayerMethod, name="dropout2d"):
    layer_name = "Dropout2d"
    settings = P, STAGES, PLACEMENT
