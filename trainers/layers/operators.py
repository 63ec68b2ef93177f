"""Custom operators, which hide a layer's caches and its choice of method from torch.compile."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _is_plain_call(x: Tensor) -> bool:
    return not (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()  # type: ignore[attr-defined,no-untyped-call]
        or torch._C._are_functorch_transforms_active()
        or torch._C._dispatch_isTensorSubclassLike(x)  # fake or meta, or under a dispatch mode
    )


def operator(
    name: str,
    body: Callable[..., Any],
    *,
    fake: Callable[..., Any],
    save: Callable[..., None],
    backward: Callable[..., Any],
    tags: tuple[torch.Tag, ...] = (),
) -> Callable[..., Any]:
    """`body` as a differentiable operator whose first argument is the maps.

    Dispatching an operator costs as much as computing a small one, so plain eager calls skip it.
    torch.compile's disk cache knows it by `name`: change that when `fake` or `backward` changes.
    """
    registered = torch.library.custom_op(f"bandsweep::{name}", body, mutates_args=(), tags=tags)
    registered.register_fake(fake)
    registered.register_autograd(backward, setup_context=save)

    def forward(ctx: Any, *arguments: Any) -> Any:
        output = body(*arguments)
        save(ctx, arguments, output)
        return output

    methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
    eager: Any = type(name, (torch.autograd.Function,), methods)

    def call(x: Tensor, *arguments: Any) -> Any:
        return (eager.apply if _is_plain_call(x) else registered)(x, *arguments)

    return call
