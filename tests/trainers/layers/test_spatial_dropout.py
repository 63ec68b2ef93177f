import pytest
import torch
import torchvision

from bandsweep.trainers.layers import DropBlock2d, Dropout2d


@pytest.mark.parametrize(
    ("ours", "theirs", "size"),
    [
        (Dropout2d(0.3), torch.nn.Dropout2d(0.3), (5, 6)),
        (DropBlock2d(0.3, 3), torchvision.ops.DropBlock2d(0.3, 3), (9, 8)),
        # A block that does not fit shrinks to an odd size; torchvision would refuse these maps.
        (DropBlock2d(0.3, 7), torchvision.ops.DropBlock2d(0.3, 3), (4, 4)),
        (DropBlock2d(0.3, 3), torchvision.ops.DropBlock2d(0.3, 1), (2, 9)),
    ],
)
def test_a_seed_gives_the_librarys_own_result(ours, theirs, size, layout, assert_close):
    x = torch.randn(4, 8, *size).contiguous(memory_format=layout)
    torch.manual_seed(1)
    y = ours(x)
    torch.manual_seed(1)
    assert_close(y, theirs(x))
    assert (y == 0).any()


def test_dropblock_keeps_the_mean_of_a_large_float16_input():
    y = DropBlock2d(0.2, 3)(torch.ones(8, 64, 16, 16, dtype=torch.float16))
    assert y.float().mean().item() == pytest.approx(1, abs=2e-3)
