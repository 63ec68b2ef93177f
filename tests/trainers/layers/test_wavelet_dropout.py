"""Wavelet dropout against PyWavelets."""

import itertools
import random
from collections import Counter

import numpy as np
import pytest
import pywt
import torch

from bandsweep.trainers.declarations.wavelets import band_names
from bandsweep.trainers.layers import WaveletDropout1d, WaveletDropout2d

pytestmark = pytest.mark.filterwarnings("ignore:Level value of")

LAYERS = {1: WaveletDropout1d, 2: WaveletDropout2d}
WAVELETS = [name for name in pywt.wavelist(kind="discrete") if name != "dmey"]
SIZES = [(1, 1), (1, 2), (3, 1), (4, 4), (7, 7), (8, 8), (5, 13), (1, 70), (71, 1), (25, 31)]
SIZES += [(6, 13), (13, 11)]


def reference(x, gains, dims, wavelet, levels):
    """`gains` maps a band's name to its gain."""
    x = x.detach().double().numpy()
    if dims == 1:
        flat = x.reshape(*x.shape[:2], -1)
        low, *details = pywt.wavedec(flat, wavelet, "zero", levels)  # coarsest first
        scaled = [gains[f"L{levels - i}"] * detail for i, detail in enumerate(details)]
        y = pywt.waverec([gains["A"] * low, *scaled], wavelet, "zero")
        return y[..., : flat.shape[-1]].reshape(x.shape)
    low, *details = pywt.wavedec2(x, wavelet, "zero", levels)
    scaled = [(gains["LH"] * h, gains["HL"] * v, gains["HH"] * d) for h, v, d in details]
    y = pywt.waverec2([gains["LL"] * low, *scaled], wavelet, "zero")
    return y[..., : x.shape[2], : x.shape[3]]


def adjoint(name):
    """The wavelet whose filtering is the transpose of this one's."""
    dec_lo, dec_hi, rec_lo, rec_hi = (taps[::-1] for taps in pywt.Wavelet(name).filter_bank)
    return pywt.Wavelet(filter_bank=[rec_lo, rec_hi, dec_lo, dec_hi])


def next_gains(layer):
    """The gains of the layer's next call."""
    names = band_names(layer.dims, layer.levels)
    with torch.random.fork_rng(devices=[]):
        kept = (torch.rand(len(names)) >= layer.p).tolist()
    return {
        n: k / (1 - layer.p) if n in layer.bands else 1 for n, k in zip(names, kept, strict=True)
    }


@pytest.fixture
def check(assert_close):
    def against_pywavelets(layer, shape, layout, dtype=torch.float32, tolerance=1e-5, mean=0):
        x, grad = ((mean + torch.randn(shape)).to(dtype, memory_format=layout) for _ in range(2))
        x.requires_grad_()
        gains = next_gains(layer)
        y = layer(x)
        y.backward(grad)
        pairs = ((y, x, layer.wavelet), (x.grad, grad, adjoint(layer.wavelet)))
        for actual, source, wavelet in pairs:
            expected = reference(source, gains, layer.dims, wavelet, layer.levels)
            # With every band dropped the reference is zero, so the input sets the scale too.
            scale = max(abs(expected).max(), source.abs().max().item())
            assert_close(actual, expected, tolerance, scale)

    return against_pywavelets


def random_layer(rng, dims, wavelet, levels):
    names = band_names(dims, levels)
    bands = rng.sample(names, rng.randint(1, len(names)))
    return LAYERS[dims](rng.uniform(0.1, 0.7), bands, wavelet, levels)


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("channels", [3, 40])
def test_the_default_layer_matches_pywavelets(check, dims, size, channels, layout):
    for _ in range(6):
        check(LAYERS[dims](0.5), (2, channels, *size), layout)


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize("size", [(8, 8), (16, 16), (13, 40), (3, 90)])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_matches_pywavelets_to_its_rounding(check, dims, size, dtype, layout):
    # On nearly constant maps, the rounding errors of a matrix add up.
    for wavelet, mean in itertools.product(("db3", "bior2.2") * 2, (0, 10)):
        layer = LAYERS[dims](0.5, wavelet=wavelet)
        check(layer, (2, 24, *size), layout, dtype, 2 * torch.finfo(dtype).eps, mean)


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize("wavelet", ["db3", "bior2.2"])
def test_the_librarys_matrices_are_exact_in_float64(check, dims, wavelet, layout):
    """It fails if pytorch_wavelets renames or reorders the filters that we write again."""
    for _ in range(4):
        check(LAYERS[dims](0.5, wavelet=wavelet), (2, 3, 7, 8), layout, torch.float64, 1e-12)


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize("levels", range(1, 6))
@pytest.mark.parametrize("wavelet", ["haar", "db3", "sym5", "coif2", "bior2.2", "rbio3.5"])
def test_any_bands_wavelet_and_depth_match_pywavelets(check, dims, levels, wavelet, layout):
    rng = random.Random(f"{dims} {levels} {wavelet} {layout}")
    for (low, high), least in itertools.product(((1, 5), (6, 13), (6, 34)), (1, 32)):
        shape = (
            rng.randint(1, 3),
            least + rng.randint(0, 4),
            *(rng.randint(low, high) for _ in range(2)),
        )
        check(random_layer(rng, dims, wavelet, levels), shape, layout)


@pytest.mark.slow
@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize("wavelet", WAVELETS)
def test_every_wavelet_matches_pywavelets(check, dims, wavelet):
    rng = random.Random(f"{dims} {wavelet}")
    for levels in range(1, 6):
        shape = (1, rng.choice([2, 32]), rng.randint(1, 20), rng.randint(1, 20))
        layout = rng.choice([torch.contiguous_format, torch.channels_last])
        check(random_layer(rng, dims, wavelet, levels), shape, layout)


@pytest.mark.parametrize("dims", [1, 2])
@pytest.mark.parametrize(
    "shape", [(67, 40, 15, 15), (2, 65, 95, 100), (67, 40, 11, 13), (2, 24, 150, 160)]
)
def test_inputs_that_are_cut_into_pieces_match_pywavelets(check, dims, shape, layout):
    check(LAYERS[dims](0.5), shape, layout)


@pytest.mark.parametrize("dims", [1, 2])
def test_bands_drop_independently_with_probability_p_for_the_whole_batch(dims):
    p, calls = 0.3, 1500
    layer = LAYERS[dims](p)
    x = torch.randn(3, 2, 6, 6)
    outcomes = {}
    for kept in itertools.product([False, True], repeat=3):
        gains = {"A": 1, "LL": 1} | {b: k / (1 - p) for b, k in zip(layer.bands, kept, strict=True)}
        outcomes[kept] = reference(x, gains, dims, "db3", layer.levels)
    counts = Counter()
    for _ in range(calls):
        y = layer(x).numpy()
        (kept,) = [kept for kept, expected in outcomes.items() if abs(y - expected).max() < 1e-4]
        counts[kept] += 1
    for kept in outcomes:
        chance = np.prod([1 - p if k else p for k in kept])
        assert abs(counts[kept] - calls * chance) < 4 * np.sqrt(calls * chance * (1 - chance))


def test_l1_is_the_finest_band_and_lh_is_high_along_the_height(assert_close):
    stripes = torch.tensor([1.0, -1.0]).repeat(1, 1, 8, 4)  # alternates along W
    nearly_always = 1 - 1e-9
    for layer, x in (
        (WaveletDropout1d(nearly_always, "L1", "haar"), stripes),
        (WaveletDropout2d(nearly_always, "HL", "haar"), stripes),
        (WaveletDropout2d(nearly_always, "LH", "haar"), stripes.mT),
    ):
        assert_close(layer(x), torch.zeros_like(x), scale=1)


@pytest.mark.parametrize("dims", [1, 2])
def test_nothing_is_saved_for_the_backward_pass(dims):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t.numel()), lambda t: t):
        LAYERS[dims](0.5)(torch.randn(2, 3, 9, 9, requires_grad=True))
    assert saved == []
