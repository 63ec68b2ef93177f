"""What every dropout layer shares: a rate, and no work in evaluation."""

import torch
from torch import Tensor, nn

from .arguments import check_maps, check_rate


def fresh_token() -> Tensor:
    """An argument for a custom operator that draws random numbers.

    torch.compile merges calls whose arguments are equal, which would make two draws one.
    It never takes two empty tensors for equal.
    """
    return torch.empty(0, device="cpu")


class DropoutLayer(nn.Module):
    """Holds no parameter or buffer, so a model's `state_dict` is the same with and without it."""

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    @property
    def p(self) -> float:
        """The probability of dropping. It may be set between calls, to follow a schedule."""
        return float(self._p)

    @p.setter
    def p(self, value: float) -> None:
        self._p = check_rate("p", value)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        check_maps(x)
        # A compiled graph must serve every rate, so only eager calls take the short cut.
        if x.numel() == 0 or (not torch.compiler.is_compiling() and self._is_identity()):
            return x
        return self._drop(x)

    def _is_identity(self) -> bool:
        return self.p == 0

    def _drop(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        return f"p={self.p}"
