import pytest
import torch


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


@pytest.fixture(params=[torch.contiguous_format, torch.channels_last], ids=["default", "last"])
def layout(request):
    return request.param


@pytest.fixture
def assert_close():
    """Compare with a reference, relative to the reference's largest entry or to `scale`."""

    def check(actual, expected, tolerance=1e-5, scale=None):
        actual, expected = (torch.as_tensor(t).detach().cpu().double() for t in (actual, expected))
        scale = expected.abs().max().item() if scale is None else scale
        torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance * scale)

    return check
