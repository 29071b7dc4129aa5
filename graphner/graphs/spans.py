"""The token-pair grid as nodes: one `span` node for each cell (i, j) with i <= j."""

from functools import lru_cache

import torch
from torch import Tensor
from torch_geometric.data import HeteroData

FIRST_WORD = ("span", "first", "word")
LAST_WORD = ("span", "last", "word")


def span_grid(length: int, max_width: int | None = None) -> tuple[Tensor, Tensor]:
    """The first and last word of each span of up to `max_width` words, ordered by first, then last.

    >>> [ends.tolist() for ends in span_grid(3, max_width=2)]
    [[0, 0, 1, 1, 2], [0, 1, 1, 2, 2]]
    """
    width = length if max_width is None else min(length, max_width)
    first = torch.arange(length).unsqueeze(1).expand(length, width)
    last = first + torch.arange(width)
    inside = last < length
    return first[inside], last[inside]


def span_position(start: int, end: int, length: int, max_width: int) -> int:
    """Where the words [start, end) stand in `span_grid(length, max_width)`."""
    width = min(length, max_width)
    short_rows = max(start - (length - width + 1), 0)
    return start * width - short_rows * (short_rows + 1) // 2 + end - start - 1


def _span_edges(length: int, max_width: int | None) -> tuple[Tensor, Tensor]:
    first, last = span_grid(length, max_width)
    spans = torch.arange(len(first))
    return torch.stack([spans, first]), torch.stack([spans, last])


_shared_span_edges = lru_cache(maxsize=256)(_span_edges)


def add_spans(graph: HeteroData, max_width: int | None = None, *, share: bool = False) -> None:
    """Adds `span` nodes with edges to their first and last `word`, in place.

    With `share`, short graphs of one length use the same tensors, which then must not be changed.
    """
    length = graph["word"].num_nodes
    first, last = (_shared_span_edges if share and length <= 256 else _span_edges)(length, max_width)
    graph["span"].num_nodes = first.size(1)
    graph[FIRST_WORD].edge_index = first
    graph[LAST_WORD].edge_index = last
