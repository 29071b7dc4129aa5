"""Edges between nodes that lie exactly k steps apart."""

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from graphner.graphs.tensors import long_tensor


def hop_edges(
    edge_index: Tensor, num_nodes: int, k: int, *, max_neighbours: int | None = None
) -> list[Tensor]:
    """For d = 1 to k, an `edge_index` of the pairs whose shortest path has d edges, in any direction.

    It is exact unless `max_neighbours` is set. Then each target keeps at most that many sources over
    all d, nearest first: by d, then by the gap between their indices. Paths go through kept pairs only.

    >>> hop_edges(torch.tensor([[0, 1], [1, 2]]), 3, 2)[1].tolist()
    [[2, 0], [0, 2]]
    """
    ends = edge_index.cpu().numpy()
    step = _matrix(np.concatenate(ends), np.concatenate(ends[::-1]), num_nodes)
    seen = frontier = sparse.eye_array(num_nodes, dtype=bool, format="csr")
    rings = []
    for distance in range(1, k + 1):
        reached = (frontier @ step) > seen
        reached.sort_indices()
        targets, sources = reached.tocoo().coords
        frontier = reached
        if max_neighbours is not None:
            room = max_neighbours + 1 - np.diff(seen.indptr)
            if (np.diff(reached.indptr) >= room).any():
                targets, sources = _nearest(targets, sources, room)
                reached = _matrix(targets, sources, num_nodes)
                # A full node looks no further, which keeps a long flat list linear.
                growing = (np.diff(reached.indptr) < room)[targets]
                frontier = _matrix(targets[growing], sources[growing], num_nodes)
                step = reached if distance == 1 else step
        seen = seen + reached
        rings.append(long_tensor(np.stack([sources, targets])).to(edge_index.device))
    return rings


def hop_mask(edge_index: Tensor, num_nodes: int, k: int) -> Tensor:
    """(num_nodes, num_nodes): whether two nodes lie within k steps. Each node reaches itself."""
    mask = torch.eye(num_nodes, dtype=torch.bool, device=edge_index.device)
    for sources, targets in hop_edges(edge_index, num_nodes, k):
        mask[targets, sources] = True
    return mask


def _matrix(rows: np.ndarray, columns: np.ndarray, size: int) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=(size, size))


def _nearest(targets: np.ndarray, sources: np.ndarray, room: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keeps `room[target]` pairs for each target. `targets` is sorted."""
    order = np.lexsort((np.abs(sources - targets), targets))
    rank = np.arange(len(targets)) - np.searchsorted(targets, targets)
    kept = np.sort(order[rank < room[targets]])
    return targets[kept], sources[kept]
