"""Spectral regularisers and their baselines, for (N, C, H, W) maps in any PyTorch model."""

from .fourier_dropout import FourierDropout1d, FourierDropout2d
from .insertion import insert
from .spatial_dropout import DropBlock2d, Dropout2d
from .wavelet_dropout import WaveletDropout1d, WaveletDropout2d
from .wavelet_gain import WaveletGain2d

__all__ = [
    "DropBlock2d",
    "Dropout2d",
    "FourierDropout1d",
    "FourierDropout2d",
    "WaveletDropout1d",
    "WaveletDropout2d",
    "WaveletGain2d",
    "insert",
]
