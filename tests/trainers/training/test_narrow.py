import os
import subprocess
import sys

import narrow_cases
import pytest
import torch
from torch import nn

from bandsweep.trainers.models import MODELS
from bandsweep.trainers.training.assembly import build_model
from bandsweep.trainers.training.narrow import guard_narrow_convolutions

AVX2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
SMALL = [name for name in narrow_cases.CASES if not name.startswith(("large", "compiled"))]


@pytest.mark.parametrize(
    ("kernels", "names"),
    [
        pytest.param(AVX2, SMALL, id="AVX2"),
        # AVX-512 overruns the buffer only with large maps, or with several threads.
        pytest.param({}, ["large maps", "large maps in bfloat16"], id="this processor"),
        pytest.param(AVX2, ["compiled"], id="compiled", marks=pytest.mark.slow),
    ],
)
def test_gradients_are_those_of_the_default_layout(kernels, names):
    done = subprocess.run(
        [sys.executable, narrow_cases.__file__, *names],
        env=os.environ | kernels | {"CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
        timeout=600,  # one form of the fault is a hang
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("dims", [1, 2, 3])
@pytest.mark.parametrize("transposed", [False, True])
def test_guarded_gradients_match_finite_differences(dims, transposed):
    guard_narrow_convolutions()
    convolve = getattr(nn.functional, f"conv{'_transpose' if transposed else ''}{dims}d")
    options = {"stride": (2, 1, 3)[:dims]}
    if transposed:
        options |= {"output_padding": 2, "dilation": 3}
    shapes = (2, 2, *(4, 3, 5)[:dims]), (2, 2, *[1] * dims), (2,)
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    assert torch.autograd.gradcheck(lambda *given: convolve(*given, **options), inputs)


def test_the_guard_is_reached():
    """Without it, torch would compute both gradients in one call of its kernel."""
    guard_narrow_convolutions()
    x = torch.randn(2, 2, 4, 4, requires_grad=True)
    y = nn.Conv2d(2, 2, 1, stride=2, bias=False).double()(x.double())
    with torch.profiler.profile() as profile:
        y.sum().backward()
    assert [event.name for event in profile.events()].count("aten::_slow_conv2d_backward") == 2


@pytest.mark.parametrize("name", MODELS)
def test_the_table_knows_each_models_narrowest_shortcut(settle, voc, name):
    settings, code = settle(**(voc if name == "faster_rcnn" else {}) | {"model": name, "width": 1})
    channels = [
        conv.in_channels
        for conv in build_model(settings, 10, code).modules()
        if isinstance(conv, nn.Conv2d) and conv.kernel_size == (1, 1) and conv.stride != (1, 1)
    ]
    assert min(channels, default=None) == MODELS[name].shortcut
