"""Noise of equal energy in each band of radial frequency, after Yin et al. (2019).

Their bands are squares about the lowest or the highest frequency. Ours are rings.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

BANDS = 8
AMPLITUDE = 0.1  # the root mean square of each image's noise, where white is 1


def with_band_noise(pixels: Tensor, noise: Tensor) -> Iterator[tuple[str, Tensor]]:
    """Copies of B × S × S × 3 bytes, named from 1 for the lowest band. `noise` is white.

    They are neither rounded nor clipped, which would move energy out of the band.
    """
    side = pixels.shape[1]
    count = min(BANDS, side // 2)  # a narrower ring might hold no frequency
    steps = torch.arange(side, device=pixels.device)
    cycles = torch.minimum(steps, side - steps)
    # Ring n ends at n / count of side / 2 cycles. Whole numbers leave no doubt at its edge.
    squared = (2 * count) ** 2 * (cycles[:, None] ** 2 + cycles**2)
    spectrum = torch.fft.fft2(noise, dim=(1, 2))
    for band in range(1, count + 1):
        ring = (squared > ((band - 1) * side) ** 2) & (squared <= (band * side) ** 2)
        part = torch.fft.ifft2(spectrum * ring[..., None], dim=(1, 2)).real
        size = part.square().mean((1, 2, 3), keepdim=True).sqrt()
        yield str(band), pixels + 255 * AMPLITUDE * part / size
