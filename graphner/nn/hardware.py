"""Choosing a device and a number format."""

import os
from contextlib import AbstractContextManager

import torch

from graphner.errors import GraphnerError


def limit_kernel_caches() -> None:
    """oneDNN keeps a kernel for each new shape, and batches come in thousands, which would take gigabytes.

    A few entries let one batch's layers share their kernels. It reads these limits when it first runs.
    """
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        probe = torch.ones(1, device=name)
        probe.item()
    except RuntimeError, AssertionError, ImportError:
        raise GraphnerError(f"the device {name!r} is not available. Use auto, cpu, cuda or cuda:N.") from None
    return probe.device  # with its index, for a GPU


def has_fast_bf16(device: torch.device) -> bool:
    """Without instructions for it, bf16 is emulated and much slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def choose_precision(name: str, device: torch.device) -> str:
    if name == "int8" and device.type != "cpu":
        raise GraphnerError("int8 runs on the CPU only. Pass --device cpu, or choose another precision.")
    if name == "auto":
        return "bf16" if has_fast_bf16(device) else "fp32"
    return name


def autocast(device: torch.device, precision: str) -> torch.autocast:
    return torch.autocast(device.type, dtype=torch.bfloat16, enabled=precision == "bf16")


def own_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Whatever seeds or draws from torch's generators inside, the caller's are as before afterwards."""
    return torch.random.fork_rng(devices=[device] if device.type == "cuda" else [])
