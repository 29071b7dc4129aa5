"""8-bit weights for prediction on a CPU."""

import warnings

from torch import nn
from torch.ao import quantization


def quantize_linears(module: nn.Module) -> None:
    """Replaces each Linear, in place, with one that has int8 weights and quantises its input as it runs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # torch announces the move of this API to another package
        quantization.quantize_dynamic(
            module.eval(), {nn.Linear: quantization.per_channel_dynamic_qconfig}, inplace=True
        )
