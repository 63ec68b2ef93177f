"""The layers as one would write them with pytorch_wavelets and torch-dct: the benchmarks' peers.

They take our layers' arguments. The libraries fail under autocast, so these run in float32.
"""

import torch
import torch.nn.functional as F
import torch_dct
from torch import nn

from bandsweep.trainers.declarations.wavelets import band_names, check_bands
from bandsweep.trainers.layers.transforms.compat import pytorch_wavelets


class _Float32Layer(nn.Module):
    def forward(self, x):
        with torch.autocast(x.device.type, enabled=False):
            return self.transform(x.float()).to(x.dtype)


class _Dropout(_Float32Layer):
    def forward(self, x):
        return super().forward(x) if self.training else x


class _WaveletDropout(_Dropout):
    def __init__(self, p, bands, dims, levels):
        super().__init__()
        self.p = p
        self.names = band_names(dims, levels)
        self.bands = check_bands(bands, dims, levels)

    def draw(self, device):
        """Each band's gain, or None for a band that passes as it is."""
        gains = (torch.rand(len(self.names), device=device) >= self.p) / (1 - self.p)
        return [
            g if name in self.bands else None for name, g in zip(self.names, gains, strict=True)
        ]


def _scaled(band, gain):
    return band if gain is None else band * gain


class WaveletDropout1d(_WaveletDropout):
    def __init__(self, p, bands=None, wavelet="db3", levels=3):
        super().__init__(p, bands, 1, levels)
        self.dwt = pytorch_wavelets.DWT1DForward(J=levels, wave=wavelet, mode="zero")
        self.inverse = pytorch_wavelets.DWT1DInverse(wave=wavelet, mode="zero")

    def transform(self, x):
        flat = x.flatten(2)
        low, highs = self.dwt(flat)
        low, *highs = map(_scaled, [low, *highs], self.draw(x.device))
        return self.inverse((low, highs))[..., : flat.shape[2]].reshape(x.shape)


class WaveletDropout2d(_WaveletDropout):
    def __init__(self, p, bands=None, wavelet="db3", levels=1):
        super().__init__(p, bands, 2, levels)
        self.dwt = pytorch_wavelets.DWTForward(J=levels, wave=wavelet, mode="zero")
        self.inverse = pytorch_wavelets.DWTInverse(wave=wavelet, mode="zero")

    def transform(self, x):
        low, highs = self.dwt(x)
        low_gain, *gains = self.draw(x.device)
        gains = torch.stack([x.new_ones(()) if gain is None else gain for gain in gains])
        y = self.inverse((_scaled(low, low_gain), [high * gains[:, None, None] for high in highs]))
        return y[..., : x.shape[2], : x.shape[3]]


class _FourierDropout(_Dropout):
    def __init__(self, p, eta):
        super().__init__()
        self.p, self.eta = p, eta

    def drop(self, coefficients):
        """Prune and drop along the last axis."""
        if self.eta > 0:
            magnitudes = coefficients.detach().abs()
            kept = magnitudes >= magnitudes.quantile(self.eta, dim=-1, keepdim=True)
            coefficients = coefficients * kept
        return F.dropout(coefficients, self.p)


class FourierDropout1d(_FourierDropout):
    def transform(self, x):
        coefficients = self.drop(torch_dct.dct(x.flatten(2), norm="ortho"))
        return torch_dct.idct(coefficients, norm="ortho").view(x.shape)


class FourierDropout2d(_FourierDropout):
    def transform(self, x):
        coefficients = self.drop(torch_dct.dct_2d(x, norm="ortho").flatten(2))
        return torch_dct.idct_2d(coefficients.view(x.shape), norm="ortho")


class WaveletGain2d(_Float32Layer):
    def __init__(self, in_channels, out_channels, scales=1, gain_size=1, lowpass_size=3):
        super().__init__()
        # Orientations before channels, real and imaginary parts before both: no copy is needed
        # to give all the subbands to one grouped convolution.
        self.dtcwt = pytorch_wavelets.DTCWTForward(J=scales, o_dim=2, ri_dim=1)
        self.inverse = pytorch_wavelets.DTCWTInverse(o_dim=2, ri_dim=1)
        pairs = (out_channels, in_channels)
        lowpass = torch.randn(*pairs, lowpass_size, lowpass_size) / lowpass_size
        bandpass = torch.randn(scales, 6, *pairs, gain_size, gain_size, 2) / gain_size
        self.lowpass = nn.Parameter(lowpass * 2 / in_channels**0.5)
        self.bandpass = nn.Parameter(bandpass * 2 / in_channels**0.5)

    def transform(self, x):
        low, highs = self.dtcwt(x)
        low = F.conv2d(low, self.lowpass, padding="same")
        y = self.inverse((low, list(map(self.mix, highs, self.bandpass))))
        return y[..., : x.shape[2], : x.shape[3]]

    @staticmethod
    def mix(high, gains):
        def convolve(part, weight):
            return F.conv2d(part, weight, padding="same", groups=6).unflatten(1, (6, -1))

        real, imag = high.flatten(2, 3).unbind(1)
        gain_real, gain_imag = gains.flatten(0, 1).unbind(-1)
        mixed_real = convolve(real, gain_real) - convolve(imag, gain_imag)
        mixed_imag = convolve(real, gain_imag) + convolve(imag, gain_real)
        return torch.stack([mixed_real, mixed_imag], dim=1)
