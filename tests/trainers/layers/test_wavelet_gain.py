"""The gain layer against pytorch_wavelets' DTCWT and complex arithmetic."""

import math

import pytest
import torch
import torch.nn.functional as F

from bandsweep.trainers.layers import WaveletGain2d
from bandsweep.trainers.layers.transforms.compat import pytorch_wavelets

pytestmark = pytest.mark.filterwarnings("ignore:Using padding='same'")

SIZES = [(1, 1), (2, 3), (7, 7), (16, 16), (25, 31), (12, 1), (10, 22)]


def reference(layer, x):
    low, highs = pytorch_wavelets.DTCWTForward(J=layer.scales)(x)
    mixed = []
    for high, gains in zip(highs, torch.view_as_complex(layer.bandpass), strict=True):
        bands = torch.view_as_complex(high.contiguous())
        bands = [F.conv2d(bands[:, :, o], gains[o], padding="same") for o in range(6)]
        mixed.append(torch.view_as_real(torch.stack(bands, dim=2)))
    y = pytorch_wavelets.DTCWTInverse()((F.conv2d(low, layer.lowpass, padding="same"), mixed))
    return y[..., : x.shape[2], : x.shape[3]]


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize(
    ("scales", "gain_size", "lowpass_size"), [(1, 1, 3), (1, 2, 4), (2, 3, 1), (4, 1, 5)]
)
def test_values_and_gradients_match_the_library(
    size, scales, gain_size, lowpass_size, layout, assert_close
):
    layer = WaveletGain2d(3, 4, scales, gain_size, lowpass_size)
    x = torch.randn(2, 3, *size).contiguous(memory_format=layout).requires_grad_()
    grad, inputs = torch.randn(2, 4, *size), [x, layer.lowpass, layer.bandpass]
    ours, theirs = (
        [y, *torch.autograd.grad(y, inputs, grad)] for y in (layer(x), reference(layer, x))
    )
    for actual, expected in zip(ours, theirs, strict=True):
        # A 1×1 map has next to nothing in its bandpass, so that gradient is nearly all rounding.
        assert_close(actual, expected, scale=max(1, expected.abs().max().item()))


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("scales", [1, 2, 3])
def test_identity_gains_give_the_identity(size, scales, assert_close):
    layer = WaveletGain2d(3, 3, scales).double().requires_grad_(False)
    layer.lowpass.zero_()[:, :, 1, 1] = torch.eye(3)
    layer.bandpass.zero_()[..., 0, 0, 0] = torch.eye(3)
    x = torch.randn(2, 3, *size, dtype=torch.float64)
    assert_close(layer(x), x, tolerance=1e-10)


def test_the_default_is_the_papers_experiment():
    layer = WaveletGain2d(64, 48)
    assert sum(gains.numel() for gains in layer.parameters()) == 21 * 64 * 48
    assert layer.lowpass.std().item() == pytest.approx(2 / math.sqrt(9 * 64), rel=0.02)
    assert layer.bandpass.std().item() == pytest.approx(2 / math.sqrt(64), rel=0.02)


def test_gradcheck_passes_for_the_gains():
    layer = WaveletGain2d(1, 2, scales=2).double()
    x = torch.randn(1, 1, 5, 6, dtype=torch.float64)

    def run(lowpass, bandpass):
        return torch.func.functional_call(layer, {"lowpass": lowpass, "bandpass": bandpass}, x)

    assert torch.autograd.gradcheck(run, (layer.lowpass, layer.bandpass))


def test_the_wrong_number_of_channels_is_named():
    with pytest.raises(ValueError, match="must have 3 channels, not 5"):
        WaveletGain2d(3, 4)(torch.zeros(1, 5, 8, 8))
