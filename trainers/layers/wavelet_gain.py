"""The wavelet gain layer (Cotter and Kingsbury, Deep Learning in the Wavelet Domain, 2018)."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .arguments import check_count, check_maps
from .transforms.dtcwt import axis_matrices
from .transforms.maps import layout_of


def _convolve(x: Tensor, weight: Tensor) -> Tensor:
    """A zero-padded convolution that keeps the size, for even kernels too."""
    size = weight.shape[-1]
    y = F.conv2d(x, weight, padding=size // 2)
    return y if size % 2 else y[..., 1:, 1:]


def _quad_weight(first: Tensor, second: Tensor) -> Tensor:
    """Two orientations' complex gains, (F, C, k, k, 2) each, as one real (4F, 4C, k, k) weight.

    A band's 2×2 quads [[a, b], [c, d]] hold the coefficients ((a − d) + i(b + c))/√2 and
    ((a + d) + i(b − c))/√2. Multiplying those by the gains is a linear map of a, b, c and d.
    """
    mean_re, mean_im = ((first + second) / 2).unbind(-1)
    half_re, half_im = ((first - second) / 2).unbind(-1)
    rows = [
        [mean_re, -mean_im, -half_im, -half_re],
        [mean_im, mean_re, half_re, -half_im],
        [half_im, half_re, mean_re, -mean_im],
        [-half_re, half_im, mean_im, mean_re],
    ]
    return torch.stack([torch.stack(row, 2) for row in rows], 1).flatten(2, 3).flatten(0, 1)


def _mix_details(x: Tensor, gains: Tensor, along_h: Tensor, along_w: Tensor) -> Tensor:
    """One scale's bandpass coefficients of `x`, mixed by `gains` and taken back to pixels."""
    # With even rows before odd ones, each corner of the quads comes out as a block of its own.
    (to_h, from_h), (to_w, from_w) = (
        torch.cat([matrices[:, :, ::2], matrices[:, :, 1::2]], dim=2)
        for matrices in (along_h, along_w)
    )
    rows, columns = to_h.shape[1] // 2, to_w.shape[1] // 2
    filtered = [x @ matrix.T for matrix in to_w]

    def band(high_h: int, high_w: int, first: int, second: int) -> Tensor:
        blocks = (to_h[high_h] @ filtered[high_w]).unflatten(3, (2, -1)).unflatten(2, (2, -1))
        quads = blocks.transpose(3, 4).flatten(1, 3)  # (N, 4C, rows, columns)
        quads = _convolve(quads, _quad_weight(gains[first], gains[second]))
        blocks = quads.unflatten(1, (-1, 2, 2)).transpose(3, 4)
        mixed = blocks.reshape(*blocks.shape[:2], 2 * rows, 2 * columns)
        return torch.matmul(from_h[high_h].T, mixed)

    # Each real band holds two of the six orientations.
    y: Tensor = band(1, 0, 0, 5) @ from_w[0] + (band(1, 1, 1, 4) + band(0, 1, 2, 3)) @ from_w[1]
    return y


class WaveletGain2d(nn.Module):
    """DTCWT, a learned mix of channels in each subband, inverse DTCWT.

    It stands in for a stride-1 convolution that keeps the size and has no bias. The defaults
    are the paper's experiment, with 21 parameters for each pair of channels.

    Attributes:
        lowpass: real gains, (out, in, lowpass_size, lowpass_size).
        bandpass: complex gains, (scales, 6, out, in, gain_size, gain_size, 2): finest scale
            first, orientations from 15° to 165°, and last the real and imaginary parts.
    """

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        scales: int = 1,
        gain_size: int = 1,
        lowpass_size: int = 3,
    ) -> None:
        super().__init__()
        self.in_channels = check_count("in_channels", in_channels)
        self.out_channels = check_count("out_channels", out_channels)
        self.scales = check_count("scales", scales)
        self.gain_size = check_count("gain_size", gain_size)
        self.lowpass_size = check_count("lowpass_size", lowpass_size)
        pairs = (out_channels, in_channels)
        self.lowpass = nn.Parameter(torch.empty(*pairs, lowpass_size, lowpass_size))
        self.bandpass = nn.Parameter(torch.empty(scales, 6, *pairs, gain_size, gain_size, 2))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        for gains, size in ((self.lowpass, self.lowpass_size), (self.bandpass, self.gain_size)):
            nn.init.normal_(gains, std=2 / math.sqrt(size**2 * self.in_channels))

    def forward(self, x: Tensor) -> Tensor:
        check_maps(x)
        _, channels, height, width = x.shape
        if channels != self.in_channels:
            raise ValueError(f"input must have {self.in_channels} channels, not {channels}")
        along_h = axis_matrices(x, height, self.scales)
        along_w = axis_matrices(x, width, self.scales)
        maps = x.contiguous()

        (to_h, from_h), (to_w, from_w) = along_h[-1], along_w[-1]
        y: Tensor = from_h[0].T @ _convolve(to_h[0] @ maps @ to_w[0].T, self.lowpass) @ from_w[0]
        for gains, *matrices in zip(self.bandpass, along_h, along_w, strict=True):
            y = y + _mix_details(maps, gains, *matrices)
        return y.to(x.dtype).contiguous(memory_format=layout_of(x))

    def extra_repr(self) -> str:
        return (
            f"{self.in_channels}, {self.out_channels}, scales={self.scales}, "
            f"gain_size={self.gain_size}, lowpass_size={self.lowpass_size}"
        )
