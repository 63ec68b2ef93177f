"""The device that this process trains on."""

import ctypes
import platform
from functools import cache

import torch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_precision(*, cpu: bool = False) -> str:
    """Mixed precision only where the hardware has it: emulated, it is slower than float32."""
    if not cpu and device().type == "cuda":
        major, _ = torch.cuda.get_device_capability()
        return "bfloat16" if major >= 8 else "float16" if major == 7 else "float32"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"


def device_name() -> str:
    if device().type == "cuda":
        return torch.cuda.get_device_name()
    return f"CPU ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"


@cache
def keep_freed_memory() -> None:
    """Stop glibc from returning each step's activations to the kernel, only to fault them in anew.

    The process then stays at the size of its largest step.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 2**31 - 1)
        mallopt(top_pad, 2**26)  # the size of a thread's heap, which is otherwise dropped whole
        for size in (2**25, 2**28):  # older versions refuse the larger one
            mallopt(mmap_threshold, size)
