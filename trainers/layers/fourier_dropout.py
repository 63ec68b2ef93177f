"""Spectral Fourier Dropout, the method that the wavelet dropout paper compares against."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from .arguments import check_rate
from .dropout_layer import DropoutLayer, fresh_token
from .transforms.dct import dct
from .transforms.maps import as_planes, layout_of, packed, pieces

_PIECE_ELEMENTS = 1 << 18  # masks are drawn piece by piece, so seeded results depend on this


def _least_kept(magnitudes: Tensor, eta: float) -> Tensor:
    """Each float32 map's least entry that is not below its `eta` quantile."""
    rows = magnitudes.flatten(2)
    rank = math.ceil(round(eta * (rows.shape[2] - 1), 9))  # 0.07 × 100 falls just past rank 7
    if rows.is_cpu:  # NumPy's selection is vectorised, unlike torch's
        return torch.from_numpy(np.partition(rows.numpy(), rank))[..., rank, None, None]
    return rows.sort().values[..., rank, None, None]


def _survivors(like: Tensor, p: float) -> Tensor:
    """Zeros with probability `p`, else ones. Each random 64-bit word serves four entries."""
    count = like.numel()
    words = torch.empty(math.ceil(count / 4), dtype=torch.int64, device=like.device)
    draws = words.random_(-(2**63), None).view(torch.int16)[:count].view(like.shape)
    return draws.ge_(min(round(p * 2**16), 2**16 - 1) - 2**15)


def _synthesise(coefficients: Tensor, mask: Tensor, rate: float, out: Tensor) -> None:
    """Write the maps of the kept coefficients to `out`."""
    mask = mask.contiguous(memory_format=layout_of(coefficients)).to(out.dtype)
    maps = dct(coefficients.to(out.dtype).mul_(mask), inverse=True)
    torch.mul(maps, 1 / (1 - rate), out=out)


def _outputs(x: Tensor, *_: object) -> tuple[Tensor, Tensor]:
    return torch.empty_like(packed(x)), x.new_empty(x.shape, dtype=torch.uint8)


def compute(x: Tensor, p: Tensor, eta: Tensor, dims: int, token: Tensor) -> tuple[Tensor, Tensor]:
    """The layer's output, and a mask of the coefficients that were kept."""
    x = packed(x)
    y, kept = _outputs(x)
    rate, quantile = float(p), float(eta)
    planes = [as_planes(maps, dims) for maps in (x, y, kept)]
    for piece, out, mask in pieces(_PIECE_ELEMENTS, *planes):
        # Half-precision coefficients would tie so often that too few were pruned.
        coefficients = dct(piece.to(torch.promote_types(x.dtype, torch.float32)))
        mask.copy_(_survivors(piece, rate))
        if quantile > 0:
            magnitudes = coefficients.contiguous().abs().float()
            mask &= magnitudes.ge_(_least_kept(magnitudes, quantile)).bool().view(mask.dtype)
        _synthesise(coefficients, mask, rate, out)
    return y, kept


def rescale(x: Tensor, kept: Tensor, p: Tensor, dims: int) -> Tensor:
    """The layer with a given mask. This linear map is its own transpose."""
    x = packed(x)
    y = torch.empty_like(x)
    _synthesise(dct(as_planes(x, dims)), as_planes(kept, dims), float(p), as_planes(y, dims))
    return y


def _save_drop(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    _, ctx.p, _, ctx.dims, _ = inputs
    ctx.save_for_backward(output[1])
    ctx.set_materialize_grads(False)


def _save_rescale(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    _, kept, ctx.p, ctx.dims = inputs
    ctx.save_for_backward(kept)


def _backward(ctx: Any, grad: Tensor | None, *_: Tensor | None) -> tuple[Tensor | None, ...]:
    if grad is not None:
        grad = _rescale(grad, *ctx.saved_tensors, ctx.p, ctx.dims)
    of_others = [None for _ in ctx.needs_input_grad[1:]]
    return grad, *of_others


# Operators hide the caches and the random draws from torch.compile. The compiler's disk cache
# knows them by name, so rename one if its fake or its backward pass changes.
drop_coefficients = torch.library.custom_op(
    "bandsweep::mask_coefficients",
    compute,
    mutates_args=(),
    tags=[torch.Tag.nondeterministic_seeded],
)
drop_coefficients.register_fake(_outputs)
drop_coefficients.register_autograd(_backward, setup_context=_save_drop)

_rescale = torch.library.custom_op("bandsweep::apply_coefficient_mask", rescale, mutates_args=())
_rescale.register_fake(lambda x, *_: torch.empty_like(packed(x)))
_rescale.register_autograd(_backward, setup_context=_save_rescale)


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
