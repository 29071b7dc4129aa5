"""Index tensors from plain lists."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor


def long_tensor(values: Sequence[int] | Sequence[Sequence[int]] | np.ndarray) -> Tensor:
    """Several times quicker than `torch.tensor` on short lists."""
    return torch.from_numpy(np.asarray(values, dtype=np.int64))


def child_edges(parents: Sequence[int]) -> Tensor:
    """An edge from each parent to its child, in the children's order. A root's parent is -1."""
    children = [child for child, parent in enumerate(parents) if parent >= 0]
    return long_tensor([[parents[child] for child in children], children])


def parents_of(edge_index: Tensor, children: int) -> list[int]:
    """The inverse of `child_edges`."""
    parents = [-1] * children
    for parent, child in zip(*edge_index.tolist(), strict=True):
        parents[child] = parent
    return parents
