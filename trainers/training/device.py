"""The device that this process trains on."""

import ctypes
import os
import platform
import re
import warnings
from functools import cache

import torch

_WITHOUT_BFLOAT16 = r"SSE41|AVX|AVX2.*|AVX512_CORE(_VNNI)?"  # limits that oneDNN can be given


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_precision(*, cpu: bool = False) -> str:
    """Mixed precision only where the hardware has it: emulated, it is slower than float32."""
    if not cpu and device().type == "cuda":
        major, _ = torch.cuda.get_device_capability()
        if major >= 8:
            return "bfloat16"
        return "float16" if major == 7 else "float32"
    # Environment variables can hold torch, or oneDNN, to the kernels of an older processor.
    is_held_back = torch.backends.cpu.get_cpu_capability() != "AVX512" or re.fullmatch(
        _WITHOUT_BFLOAT16, os.environ.get("ONEDNN_MAX_CPU_ISA", ""), re.I
    )
    has_bfloat16 = torch.cpu.get_capabilities().get("avx512_bf16")
    return "bfloat16" if has_bfloat16 and not is_held_back else "float32"


def device_name() -> str:
    if device().type == "cuda":
        return torch.cuda.get_device_name()
    model = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return f"CPU ({model}, {torch.backends.cpu.get_cpu_capability()})"


def gpu_fault() -> str | None:
    """Why this process cannot compute on its GPU, and what would mend that."""
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.ones(1, device="cuda").add(1).item()
    except (RuntimeError, AssertionError) as error:
        cause, ours = str(error).partition("\n")[0].rstrip("."), f"torch {torch.__version__}"
    else:
        return None
    if "no kernel image" in cause:
        major, minor = torch.cuda.get_device_capability()
        card = f"{torch.cuda.get_device_name()} (compute capability {major}.{minor})"
        return f"{ours} has no kernels for the {card}. {_install(old=(major, minor) < (7, 5))}"
    if "too old" in cause or "insufficient" in cause:
        return f"its driver is too old for {ours}. Update the driver. Or: {_install(old=True)}"
    if "not compiled with CUDA" in cause:
        return f"{ours} is built without CUDA. {_install(old=False)}"
    return f"{ours} says: {cause}"


def _install(*, old: bool) -> str:
    """CUDA 13 needs driver 580 and a Turing card; 12.6 goes back to 525 and Maxwell."""
    number = "12.6" if old else "13.0"
    return (
        f"Install the build for CUDA {number}: pip install --force-reinstall torch torchvision "
        f"--index-url https://download.pytorch.org/whl/cu{number.replace('.', '')}"
    )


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
