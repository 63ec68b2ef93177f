"""Fourier dropout against scipy.fft and torch.quantile."""

import numpy as np
import pytest
import scipy.fft
import torch

from bandsweep.trainers.layers import FourierDropout1d, FourierDropout2d
from bandsweep.trainers.layers.fourier_dropout import _least_kept

LAYERS = {1: FourierDropout1d, 2: FourierDropout2d}
SIZES = [(1, 1), (1, 2), (3, 1), (4, 4), (7, 7), (5, 13), (25, 31), (17, 17), (1, 161)]
SIZES += [(1, 225), (210, 3), (2, 243), (1, 601), (45, 80), (203, 201)]  # by FFT

pytestmark = pytest.mark.parametrize("dims", [1, 2])


def dct(x, dims):
    """Each map's coefficients, flattened."""
    x = x.detach().double()
    maps = x.flatten(2) if dims == 1 else x
    coefficients = scipy.fft.dctn(maps.numpy(), axes=range(-dims, 0), norm="ortho")
    return coefficients.reshape(*x.shape[:2], -1)


def pixels(coefficients, shape, dims):
    maps = coefficients if dims == 1 else coefficients.reshape(shape)
    return scipy.fft.idctn(maps, axes=range(-dims, 0), norm="ortho").reshape(shape)


def well_ranked(shape, dims):
    """An input whose coefficients are too far apart, and from zero, for rounding to matter."""
    count = shape[2] * shape[3]
    magnitudes = 1 + torch.rand(*shape[:2], count).argsort().double() / count
    signs = torch.randint(2, magnitudes.shape) * 2 - 1
    return torch.from_numpy(pixels((magnitudes * signs).numpy(), shape, dims)).float()


def quantile(magnitudes, eta):
    """Through float64: on float32, torch.quantile rounds eta and can miss a whole rank."""
    return magnitudes.double().quantile(eta, dim=-1, keepdim=True).float()


def unpruned(coefficients, eta):
    magnitudes = torch.from_numpy(coefficients).abs().float()
    return (magnitudes >= quantile(magnitudes, eta)).numpy()


@pytest.fixture
def check(assert_close, dims, layout):
    def against_scipy(shape, p, eta):
        x = well_ranked(shape, dims).contiguous(memory_format=layout).requires_grad_()
        grad = torch.randn(shape).contiguous(memory_format=layout)
        y = LAYERS[dims](p, eta)(x)
        y.backward(grad)
        kept, allowed = abs(dct(y, dims)) > 0.5, unpruned(dct(x, dims), eta)
        assert not (kept & ~allowed).any() if p else (kept == allowed).all()
        for actual, source in ((y, x), (x.grad, grad)):
            assert_close(actual, pixels(dct(source, dims) * kept / (1 - p), shape, dims))

    return against_scipy


@pytest.mark.parametrize("size", SIZES)
def test_values_and_gradients_match_scipy(check, size):
    for p, eta in ((0, 0.1), (0, 0.5), (0, 0.99), (0.3, 0), (0.5, 0.4)):
        check((2, 3, *size), p, eta)


@pytest.mark.parametrize("shape", [(70, 65, 8, 8), (2, 65, 70, 71)])
def test_inputs_that_are_cut_into_pieces_match_scipy(check, shape):
    check(shape, 0.2, 0.3)


@pytest.mark.slow
def test_every_small_size_matches_scipy(check):
    for height in range(1, 21):
        for width in range(1, 21):
            check((2, 2, height, width), 0, torch.rand(()).item())


@pytest.mark.parametrize("eta", [0.07, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7])
def test_the_threshold_prunes_as_torch_quantile_does(dims, eta):
    for count in (*range(1, 65), 101, 1001, 1024):
        distinct = torch.rand(4, dims, 1, count)
        for magnitudes in (distinct, distinct.round(decimals=1)):
            kept = magnitudes >= _least_kept(magnitudes, eta)
            assert torch.equal(kept, magnitudes >= quantile(magnitudes, eta)), count


def test_a_coefficient_equal_to_the_quantile_stays(dims):
    x = torch.randn(64, 64, 4, 4)  # the 0.2 quantile of sixteen is exactly the fourth
    assert ((abs(dct(LAYERS[dims](0, 0.2)(x), dims)) < 1e-5).sum(-1) == 3).all()
    tied = torch.tensor([[[[1.0, 0.0]]]])  # both coefficients are √½
    torch.testing.assert_close(LAYERS[dims](0, 0.9)(tied), tied)


def test_half_precision_inputs_are_ranked_in_float32(dims):
    x = well_ranked((4, 4, 16, 16), dims).bfloat16()
    kept = abs(dct(LAYERS[dims](0, 0.3)(x), dims)) > 0.5
    assert (kept == unpruned(dct(x, dims), 0.3)).all()


def test_a_long_axis_keeps_a_constant_gradient_in_half_precision(dims, assert_close):
    x = torch.randn(1, 1, 1, 257, dtype=torch.bfloat16, requires_grad=True)
    LAYERS[dims](1e-9, 0)(x).sum().backward()
    assert_close(x.grad, torch.ones_like(x), torch.finfo(x.dtype).eps)


@pytest.mark.parametrize("p", [0.01, 0.3, 0.9])
def test_coefficients_drop_independently_with_probability_p(dims, p):
    layer, x = LAYERS[dims](p, 0), well_ranked((128, 128, 5, 5), dims)
    dropped, again = (abs(dct(layer(x), dims)) < 0.5 for _ in range(2))

    def assert_chance(events, chance):
        assert abs(events.mean() - chance) < 4.5 * np.sqrt(chance * (1 - chance) / events.size)

    assert_chance(dropped, p)
    for position in range(25):
        assert_chance(dropped[..., position], p)
    assert_chance(dropped & again, p * p)
    for axis in range(3):
        lines = np.moveaxis(dropped, axis, 0)
        assert_chance(lines[:-1:2] & lines[1::2], p * p)


def test_an_input_too_large_for_torch_quantile_is_pruned_as_a_sort_would(dims):
    x = well_ranked((1, 64, 32, 32), dims).repeat(257, 1, 1, 1)
    x *= torch.linspace(1, 2, 257).view(-1, 1, 1, 1)
    y = LAYERS[dims](0, 0.25)(x)
    magnitudes = abs(dct(x[:1], dims))
    expected = magnitudes >= np.sort(magnitudes)[..., 256:257]  # the quantile is at rank 255.75
    assert ((abs(dct(y, dims)) > 0.5) == expected).all()
