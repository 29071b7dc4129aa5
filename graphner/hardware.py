"""Choosing a device and a number format."""

import os

import torch

from graphner.errors import GraphnerError

# oneDNN keeps a compiled kernel for each new shape, and batches come in thousands of shapes, so its
# caches would grow by gigabytes. A few entries let one batch's layers share their kernels.
# It reads these limits when it first runs.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError):
        raise GraphnerError(f"the device {name!r} is not available. Use auto, cpu, cuda or cuda:N.") from None
    return device


def has_fast_bf16(device: torch.device) -> bool:
    """Without instructions for it, bf16 is emulated and much slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def choose_precision(name: str, device: torch.device) -> str:
    if name not in ("auto", "fp32", "bf16", "int8"):
        raise GraphnerError(f"precision must be auto, fp32, bf16 or int8, not {name!r}.")
    if name == "int8" and device.type != "cpu":
        raise GraphnerError("int8 runs on the CPU only. Pass --device cpu, or choose another precision.")
    if name == "auto":
        return "bf16" if has_fast_bf16(device) else "fp32"
    return name


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=precision == "bf16")
