"""Small layers that the others share."""

import torch
from torch import Tensor, nn


class Dropout(nn.Dropout):
    """Dropout that, on a CPU, draws four 16-bit decisions from each random number.

    torch draws one number for each element, on one thread, which is a tenth of a training step.
    """

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and input.is_cpu):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: input.numel()].view(input.shape)
        keep = draws >= round(self.p * 2**16) - 2**15
        return input * keep.to(input.dtype).div_(1 - self.p)


def mlp(in_dim: int, out_dim: int, *, dropout: float = 0.0) -> nn.Sequential:
    """The papers' one-layer MLP."""
    return nn.Sequential(nn.Linear(in_dim, out_dim), nn.GELU(), Dropout(dropout))


def with_one(vectors: Tensor) -> Tensor:
    """[x; 1], which gives a multilinear form its lower-order terms."""
    return nn.functional.pad(vectors, (0, 1), value=1.0)


def class_prior(classes: int) -> Tensor:
    """Starting logits that say what is nearly always true: class 0, "not an entity"."""
    return torch.cat([torch.tensor([5.0]), torch.full((classes - 1,), 1 / max(classes - 1, 1)).log()])


def listed(is_chosen: Tensor) -> Tensor:
    """The chosen places, and the first in any case, so that no tensor after it is empty."""
    is_first = torch.arange(is_chosen.shape[0], device=is_chosen.device) == 0
    places = (is_chosen | is_first).nonzero().squeeze(1)
    torch._check(places.shape[0] > 0)  # tells an export so
    return places
