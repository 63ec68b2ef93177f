"""The device that this process trains on."""

import platform

import torch


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def best_precision() -> str:
    """Mixed precision only where the hardware has it: emulated, it is slower than float32."""
    if device().type == "cuda":
        major, _ = torch.cuda.get_device_capability()
        return "bfloat16" if major >= 8 else "float16" if major == 7 else "float32"
    return "bfloat16" if torch.cpu._is_avx512_bf16_supported() else "float32"


def device_name() -> str:
    if device().type == "cuda":
        return torch.cuda.get_device_name()
    return f"CPU ({platform.machine()}, {torch.backends.cpu.get_cpu_capability()})"
