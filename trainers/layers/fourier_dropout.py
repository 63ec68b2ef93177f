"""Spectral Fourier Dropout, the method that the wavelet dropout paper compares against."""

from typing import ClassVar

from torch import Tensor

from .arguments import check_rate
from .dropout_layer import DropoutLayer, fresh_token
from .fourier_filter import drop_coefficients


class _FourierDropout(DropoutLayer):
    dims: ClassVar[int]

    def __init__(self, p: float, eta: float) -> None:
        super().__init__(p)
        self.eta = eta

    @property
    def eta(self) -> float:
        """The quantile of a map's coefficient magnitudes below which they are pruned."""
        return float(self._eta)

    @eta.setter
    def eta(self, value: float) -> None:
        self._eta = check_rate("eta", value)

    def _is_identity(self) -> bool:
        return self.p == 0 and self.eta == 0

    def _drop(self, x: Tensor) -> Tensor:
        y: Tensor = drop_coefficients(x, self._p, self._eta, self.dims, fresh_token())[0]
        return y

    def extra_repr(self) -> str:
        return f"p={self.p}, eta={self.eta}"


class FourierDropout1d(_FourierDropout):
    """Prunes and drops DCT coefficients of each map, flattened row by row.

    Coefficients whose magnitude is below the map's `eta` quantile are zeroed. Each of the rest
    is zeroed with probability `p` and otherwise scaled by 1/(1−p).
    """

    dims = 1


class FourierDropout2d(_FourierDropout):
    """As `FourierDropout1d`, with the 2D DCT of each map."""

    dims = 2
