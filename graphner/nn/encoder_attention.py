"""Keeps an encoder's attention off the kernels that are slow for batches of sentences."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode


def fast_attention(device: torch.device) -> AbstractContextManager[Any]:
    if device.type == "cuda":
        # cuDNN's kernel is left out: it is compiled anew for each shape of batch.
        return sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH])
    if device.type == "cpu" and torch.is_grad_enabled() and torch.is_autocast_enabled("cpu"):
        return _AttentionInFp32()
    return nullcontext()


class _AttentionInFp32(TorchFunctionMode):
    """On a CPU, the backward pass over short sequences takes five times as long in bf16."""

    def __torch_function__(self, function: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords = keywords or {}
        if function is not scaled_dot_product_attention:
            return function(*arguments, **keywords)
        with torch.autocast("cpu", enabled=False):
            return function(*map(_fp32, arguments), **{key: _fp32(each) for key, each in keywords.items()})


def _fp32(value: Any) -> Any:
    return value.float() if isinstance(value, Tensor) and value.is_floating_point() else value
