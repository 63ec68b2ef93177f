"""What all the layers promise, whatever their maths."""

import copy
import subprocess
import sys
from functools import partial

import pytest
import torch
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.checkpoint import checkpoint, create_selective_checkpoint_contexts

from bandsweep.trainers import layers
from bandsweep.trainers.declarations.wavelets import band_names
from bandsweep.trainers.layers import fourier_dropout, wavelet_dropout
from bandsweep.trainers.layers.transforms import dct, dtcwt, dwt, wavelet_matrices

DROPOUTS = {
    "swd1d": partial(layers.WaveletDropout1d, wavelet="bior2.2"),
    "swd2d": layers.WaveletDropout2d,
    "sfd1d": partial(layers.FourierDropout1d, eta=0.3),
    "sfd2d": partial(layers.FourierDropout2d, eta=0.3),
    "dropout2d": layers.Dropout2d,
    "dropblock": partial(layers.DropBlock2d, block_size=3),
}
CHANNELS = 24
SIZES = [(4, 4), (12, 13), (5, 63)]  # one matrix; one for each axis, or filters; filters or the FFT
CUDA = pytest.param("cuda", marks=pytest.mark.gpu)


def build(name, p=0.4):
    return layers.WaveletGain2d(CHANNELS, CHANNELS, 2) if name == "gain" else DROPOUTS[name](p)


@pytest.fixture(params=DROPOUTS)
def dropout(request):
    return build(request.param)


@pytest.fixture(params=[*DROPOUTS, "gain"])
def layer(request):
    return build(request.param)


def seeded(layer, x, seed=1):
    torch.manual_seed(seed)
    return layer(x)


def value_and_gradient(layer, x, seed=1):
    x = x.detach().requires_grad_()
    y = seeded(layer, x, seed)
    return y, *torch.autograd.grad(y, x, x.detach().cos())


def test_evaluation_returns_the_input_itself_and_draws_nothing(dropout):
    x, state = torch.randn(2, 3, 5, 5), torch.get_rng_state()
    assert dropout.eval()(x) is x
    assert torch.equal(torch.get_rng_state(), state)
    assert not dropout.state_dict()


@pytest.mark.parametrize("size", [(7, 7), (29, 29), (25, 31)])
def test_a_rate_of_zero_changes_nothing(dropout, size):
    dropout.p = dropout.eta = 0
    x = torch.randn(2, 3, *size)
    assert torch.equal(dropout(x), x)


@pytest.mark.parametrize("size", [(1, 1), *SIZES])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_shape_dtype_and_layout_are_kept_and_an_in_place_relu_may_follow(
    layer, size, dtype, layout
):
    x = torch.randn(2, CHANNELS, *size, dtype=dtype).contiguous(memory_format=layout)
    before = x.clone()
    y = layer.to(dtype)(x.requires_grad_())
    assert (y.shape, y.dtype) == (x.shape, dtype)
    assert y.is_contiguous(memory_format=layout)
    y.relu_().sum().backward()
    assert x.grad.isfinite().all()
    assert torch.equal(x, before)


@pytest.mark.parametrize("size", SIZES)
def test_a_seed_gives_one_result_for_any_strides(layer, size, assert_close):
    x = torch.randn(2, CHANNELS, *size)
    expected = value_and_gradient(layer, x)
    last = x.contiguous(memory_format=torch.channels_last)
    for same in (last, x.mT.contiguous().mT, torch.cat([last, last], 1)[:, :CHANNELS]):
        for pair in zip(value_and_gradient(layer, same), expected, strict=True):
            assert_close(*pair)


def test_an_empty_batch_passes(layer):
    assert layer(torch.zeros(0, CHANNELS, 7, 7)).shape == (0, CHANNELS, 7, 7)


@pytest.mark.parametrize("size", [(3, 2), (9, 19)])
def test_gradcheck_passes_with_a_fixed_mask(layer, size):
    x = torch.randn(1, CHANNELS, *size, dtype=torch.float64, requires_grad=True)
    fixed = partial(seeded, layer.double())
    assert torch.autograd.gradcheck(fixed, x, fast_mode=x.numel() > 100)
    assert torch.autograd.gradgradcheck(fixed, x, fast_mode=True)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_gives_gradients_close_to_float32s(layer, device, size, dtype):
    layer.eta = 0  # rounding the input may move a coefficient across the threshold
    model = nn.Sequential(nn.Conv2d(3, CHANNELS, 3, padding=1), layer).to(device)
    x = torch.randn(4, 3, *size, device=device)
    gradients = []
    for enabled in (True, False):
        with torch.autocast(device, dtype, enabled=enabled):
            y = seeded(model, x)
        assert y.dtype == (dtype if enabled else torch.float32)
        gradients += torch.autograd.grad(y.float().square().mean(), model[0].weight)
    mixed, full = gradients
    assert (mixed - full).norm() < 4 * torch.finfo(dtype).eps * full.norm()


@pytest.mark.parametrize("size", SIZES)
def test_autocast_leaves_a_float32_input_at_full_precision(dropout, size):
    x = torch.randn(2, CHANNELS, *size)
    with torch.autocast("cpu", torch.bfloat16):
        y = seeded(dropout, x)
    assert torch.equal(y, seeded(dropout, x))


def caches():
    modules = (dct, dtcwt, dwt, wavelet_matrices)
    return [f for module in modules for f in vars(module).values() if hasattr(f, "cache_info")]


@pytest.mark.parametrize("size", SIZES)
def test_the_first_calls_context_does_not_linger_in_the_caches(layer, size):
    x = torch.randn(2, CHANNELS, *size)
    expected = value_and_gradient(layer, x)
    for cache in caches():
        cache.cache_clear()
    with torch.inference_mode(), torch.autocast("cpu", torch.bfloat16):
        seeded(layer, x)
    assert all(map(torch.equal, value_and_gradient(layer, x), expected))


def test_activation_checkpointing_replays_the_mask(dropout):
    x = torch.randn(2, CHANNELS, 9, 9)
    replayed = value_and_gradient(partial(checkpoint, dropout, use_reentrant=False), x)
    assert all(map(torch.equal, replayed, value_and_gradient(dropout, x)))


@pytest.mark.parametrize("size", SIZES)
def test_selective_checkpointing_sees_nothing_inside_a_layer(dropout, size):
    costly = [torch.ops.aten.convolution.default]
    contexts = partial(create_selective_checkpoint_contexts, costly)
    selective = partial(checkpoint, dropout, use_reentrant=False, context_fn=contexts)
    x = torch.randn(2, CHANNELS, *size)
    assert all(map(torch.equal, value_and_gradient(selective, x), value_and_gradient(dropout, x)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["swd1d", "swd2d", "sfd1d", "sfd2d"])
@pytest.mark.parametrize("size", [(4, 4), (5, 63)])
def test_vmap_export_and_tracing_match_eager(name, size, assert_close):
    layer, x = build(name), torch.randn(2, CHANNELS, *size)
    for form in (
        lambda x: torch.vmap(layer, randomness="same")(x[None])[0],
        lambda x: torch.vmap(lambda one: layer(x) * one, randomness="same")(torch.ones(1))[0],
        torch.export.export(layer, (x,)).module(),
        torch.jit.trace(layer, x, check_trace=False),
    ):
        for cache in caches():  # so that they are filled from inside each form
            cache.cache_clear()
        for seed in range(3):
            results = (value_and_gradient(each, x, seed) for each in (form, layer))
            for pair in zip(*results, strict=True):
                assert_close(*pair)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_nans_come_from_neither_fresh_memory_nor_another_map(dropout, size, dtype, layout):
    x = torch.randn(3, CHANNELS, *size, dtype=dtype).contiguous(memory_format=layout)
    x[1, 2] = torch.nan
    torch.use_deterministic_algorithms(True)  # fills empty tensors with NaN
    try:
        results = value_and_gradient(dropout, x)
    finally:
        torch.use_deterministic_algorithms(False)
    assert all(result[x.isfinite()].isfinite().all() for result in results)


def test_the_meta_device_is_kept(layer, layout):
    x = torch.empty(2, CHANNELS, 9, 19, device="meta").contiguous(memory_format=layout)
    y, gradient = value_and_gradient(layer.to("meta"), x)
    assert (y.device, y.shape, y.stride()) == (x.device, x.shape, x.stride())
    assert (gradient.device, gradient.shape) == (x.device, x.shape)


def drop_one_band(x, dims, levels):
    names = band_names(dims, levels)
    kept = torch.arange(len(names)) != 1
    options = " ".join(names[1:]), "db3", levels, dims, False
    return wavelet_dropout.compute(x, kept, torch.tensor(0.3), *options)


@pytest.mark.parametrize("size", [*SIZES, (210, 3)])
@pytest.mark.parametrize("dims", [1, 2])
def test_the_operators_bodies_read_nothing_from_the_device(size, dims, layout):
    """A meta tensor holds no values, so any read, or a matrix left on the CPU, would raise."""
    x = torch.empty(2, CHANNELS, *size, device="meta").contiguous(memory_format=layout)
    rate = torch.tensor(0.3)
    y, kept = fourier_dropout.compute(x, rate, rate, dims, torch.empty(0))
    assert y.is_meta
    assert fourier_dropout.rescale(x, kept, rate, dims).is_meta
    assert all(drop_one_band(x, dims, levels).is_meta for levels in (1, 3))


@pytest.mark.gpu
@pytest.mark.parametrize("size", [*SIZES, (38, 63)])
def test_a_gpu_agrees_with_the_cpu_and_never_synchronises(layer, size, layout, assert_close):
    x = torch.randn(2, CHANNELS, *size).contiguous(memory_format=layout)
    on_gpu, gpu_x = copy.deepcopy(layer).cuda(), x.cuda()
    value_and_gradient(on_gpu, gpu_x)
    torch.cuda.set_sync_debug_mode("error")
    try:
        assert all(result.is_cuda for result in value_and_gradient(on_gpu, gpu_x))
    finally:
        torch.cuda.set_sync_debug_mode("default")
    if not isinstance(layer, layers.WaveletDropout1d | layers.WaveletDropout2d):
        layer.p = on_gpu.p = 0  # these draw from the device's own generator
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        for pair in zip(
            value_and_gradient(on_gpu, gpu_x), value_and_gradient(layer, x), strict=True
        ):
            assert_close(*pair)


def test_caches_stay_bounded_when_sizes_keep_changing():
    for name in ("swd1d", "sfd2d", "gain"):
        layer = build(name)
        for width in range(1, 41):
            layer(torch.zeros(1, CHANNELS, 1, width))
    assert all(cache.cache_info().maxsize for cache in caches())
    assert dct._matrix.cache_info().currsize < 40
    assert wavelet_matrices._band_matrices.cache_info().currsize < 40
    assert dtcwt._matrices.cache_info().currsize < 40


class LargestTensor(TorchDispatchMode):
    elements = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor):
            self.elements = max(self.elements, result.numel())
        return result


@pytest.mark.parametrize("dims", [1, 2])
def test_temporaries_stay_near_the_size_of_a_detection_sized_input(dims, layout):
    x = torch.empty(2, 256, 200, 336, device="meta").contiguous(memory_format=layout)
    rate = torch.tensor(0.3)
    with LargestTensor() as wavelet:
        drop_one_band(x, dims, 3)
    assert x.numel() <= wavelet.elements < 1.1 * x.numel()
    with LargestTensor() as fourier:
        fourier_dropout.compute(x, rate, rate, dims, torch.empty(0))
    assert x.numel() <= fourier.elements <= 2 * x.numel()  # torch-dct's spectrum is complex


@pytest.mark.parametrize(
    ("kind", "arguments", "message"),
    [
        ("WaveletDropout1d", {"p": 1}, "p must be .* below 1, not 1"),
        ("WaveletDropout1d", {"p": -0.1}, "p must be"),
        ("WaveletDropout1d", {"p": float("nan")}, "p must be"),
        ("WaveletDropout1d", {"p": "0.1"}, "p must be .* not '0.1'"),
        ("WaveletDropout1d", {"p": 0.1, "bands": ["L4"]}, "bands .* A, L1, L2, L3 .*'L4'"),
        ("WaveletDropout2d", {"p": 0.1, "bands": "L1"}, "bands .* LL, LH, HL, HH, not 'L1'"),
        ("WaveletDropout2d", {"p": 0.1, "bands": []}, "bands must be"),
        ("WaveletDropout2d", {"p": 0.1, "bands": 3}, "bands must be"),
        ("WaveletDropout2d", {"p": 0.1, "wavelet": "dmey"}, "wavelet .* db1 to db38.* not 'dmey'"),
        ("WaveletDropout2d", {"p": 0.1, "wavelet": "morl"}, "wavelet must be"),
        ("WaveletDropout2d", {"p": 0.1, "levels": 6}, "levels .* 1 to 5, not 6"),
        ("WaveletDropout1d", {"p": 0.1, "levels": 0}, "levels must be"),
        ("FourierDropout2d", {"p": 0.1, "eta": 1.5}, "eta must be .* not 1.5"),
        ("DropBlock2d", {"p": 0.1, "block_size": 4}, "block_size must be odd, not 4"),
        ("DropBlock2d", {"p": 0.1, "block_size": 0}, "block_size must be"),
        ("WaveletGain2d", {"in_channels": 0, "out_channels": 1}, "in_channels must be"),
        ("WaveletGain2d", {"in_channels": 1, "out_channels": 1, "scales": 1.5}, "scales must be"),
    ],
)
def test_a_bad_argument_is_named(kind, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(layers, kind)(**arguments)


@pytest.mark.parametrize("x", [torch.zeros(2, 4, 5), torch.zeros(2, 4, 5, 5, dtype=torch.int64)])
def test_a_bad_input_is_named(layer, x):
    with pytest.raises(ValueError, match=r"input must be .* \(N, C, H, W\), not torch"):
        layer(x)


def test_names_are_put_in_one_spelling_and_order():
    layer = layers.WaveletDropout1d(0.1, ["l3", "a", "L3"], "DB2")
    assert repr(layer) == "WaveletDropout1d(p=0.1, bands=('A', 'L3'), wavelet='db2', levels=3)"


def test_the_import_is_silent_light_and_needs_no_pkg_resources():
    script = """
import sys
sys.modules["pkg_resources"] = None  # as with a setuptools that no longer has it
from bandsweep.trainers.declarations import wavelets
wavelets.check_wavelet("db3")
assert "torch" not in sys.modules
import torch
from bandsweep.trainers import layers
layers.WaveletGain2d(1, 1)(torch.zeros(1, 1, 4, 4))
assert not {"ray", "optuna", "sqlalchemy", "pkg_resources"} & set(sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


class TestCompiled:
    @pytest.fixture(autouse=True)
    def _fresh_compiler(self):
        torch.compiler.reset()
        yield
        torch.compiler.reset()

    @pytest.mark.parametrize(
        "backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)]
    )
    def test_one_graph_serves_every_rate_and_matches_eager(self, layer, backend, assert_close):
        x = torch.randn(2, CHANNELS, 9, 11).contiguous(memory_format=torch.channels_last)
        options = {"fallback_random": True} if backend == "inductor" else None
        compiled = torch.compile(layer, fullgraph=True, backend=backend, options=options)
        value_and_gradient(compiled, x)
        with torch.compiler.set_stance("fail_on_recompile"):
            for layer.p, layer.eta in ((0.1, 0.5), (0.6, 0.2), (0, 0)):
                results = (value_and_gradient(each, x) for each in (compiled, layer))
                for pair in zip(*results, strict=True):
                    assert_close(*pair)

    @pytest.mark.parametrize(
        "name", ["swd1d", "sfd2d", "dropblock", pytest.param("gain", marks=pytest.mark.slow)]
    )
    def test_sizes_may_change(self, name, assert_close):
        layer = build(name)
        compiled = torch.compile(layer, fullgraph=True, dynamic=True, backend="aot_eager")
        for size in ((6, 7), (20, 13)):
            x = torch.randn(2, CHANNELS, *size)
            assert_close(seeded(compiled, x), seeded(layer, x))

    def test_a_rate_set_in_inference_mode_serves_in_training(self, dropout, assert_close):
        x = torch.randn(2, CHANNELS, 5, 5)
        expected = value_and_gradient(dropout, x)
        with torch.inference_mode():
            dropout.p = dropout.p
        for form in (dropout, torch.compile(dropout, fullgraph=True, backend="aot_eager")):
            for pair in zip(value_and_gradient(form, x), expected, strict=True):
                assert_close(*pair)

    def test_two_calls_on_one_input_draw_two_masks(self, dropout):
        twice = torch.compile(
            lambda x: (dropout(x), dropout(x)), fullgraph=True, backend="aot_eager_decomp_partition"
        )
        x = torch.randn(2, CHANNELS, 5, 5, requires_grad=True)
        assert any(not torch.equal(*twice(x)) for _ in range(8))
