"""The CPU's and the GPU's FFT forms of the DCT, against its definition as sums of cosines."""

import pytest
import torch

from bandsweep.trainers.layers.transforms import dct


@pytest.mark.parametrize("method", [dct._by_scipy, dct._by_torch_dct])
@pytest.mark.parametrize("length", [2, 3, 73, 196, 361, 601, 1024])
@pytest.mark.parametrize("step", [1, 5])
def test_both_directions_match_the_definition(method, length, step, assert_close):
    n = torch.arange(length, dtype=torch.float64)
    cosines = torch.cos(torch.pi / length * n[:, None] * (n + 0.5))
    cosines /= cosines.norm(dim=1, keepdim=True)
    x = torch.randn(3, length, step)
    before = x.clone()
    assert_close(method(x, inverse=False), cosines @ x.double())
    assert_close(method(x, inverse=True), cosines.T @ x.double())
    assert torch.equal(x, before)
