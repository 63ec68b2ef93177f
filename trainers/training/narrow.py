"""A way round a fault in oneDNN 3.12, the library of torch's convolutions on a CPU.

For the weight gradient of a strided 1×1 convolution in channels-last, it copies the pixels that
the stride meets into a buffer. With fewer channels than a vector register holds, it overruns that
buffer: the process crashes, hangs or gets wrong gradients. So we make that copy ourselves.

This is done in torch's operator, which every convolution reaches: a module or a function call,
eager or compiled. No model is changed, and neither is any forward pass.
"""

from functools import cache
from itertools import cycle
from typing import Any

import torch
from torch import Tensor

from ..config.identity import NARROW


@cache
def guard_narrow_convolutions() -> torch.library.Library:
    """It holds for the whole process, as the cache keeps the library alive."""
    stock = torch.library.get_kernel("aten::convolution_backward", "CPU").call_boxed

    def backward(keys: Any, grad: Tensor, x: Tensor, weight: Tensor, *options: Any) -> Any:
        bias_shape, stride, padding, dilation, transposed, _, groups, wanted = options
        # A transposed convolution strides over its outputs, which are then the weight's axis 1.
        _, channels, *kernel = weight.shape
        is_exposed = channels < NARROW and groups == 1 and max(kernel) == 1 < max(stride)
        if not is_exposed or any(padding):
            return stock(keys, grad, x, weight, *options)

        of_input, of_weight, of_bias = None, None, None
        if wanted[0]:
            of_input = stock(keys, grad, x, weight, *options[:-1], [True, False, False])[0]
        if wanted[1]:
            sizes = (x if transposed else grad).shape[2:]
            axes = [slice(0, size * step, step) for size, step in zip(sizes, cycle(stride))]
            met = slice(None), slice(None), *axes
            maps = (grad[met], x) if transposed else (grad, x[met])
            unit = bias_shape, [1], padding, dilation, transposed, [0], groups
            of_weight = stock(keys, *maps, weight, *unit, [False, True, False])[1]
        if wanted[2]:  # oneDNN would compute it in the same pass as the weight's
            of_bias = grad.sum([0, *range(2, grad.ndim)])
        return of_input, of_weight, of_bias

    library = torch.library.Library("aten", "IMPL")
    library.impl("convolution_backward", backward, "CPU", with_keyset=True)
    return library
