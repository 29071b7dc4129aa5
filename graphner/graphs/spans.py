"""The token-pair grid as nodes: one `span` node for each cell (i, j) with i <= j."""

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
    return _spans_before(torch.full((length,), length), max_width)


def _spans_before(stops: Tensor, max_width: int | None) -> tuple[Tensor, Tensor]:
    """The spans that start at each word i and end before word `stops[i]`."""
    words = torch.arange(len(stops))
    counts = (stops - words).clamp(max=len(stops) if max_width is None else max_width)
    first = torch.repeat_interleave(counts)
    return first, torch.arange(len(first)) + (words + counts - counts.cumsum(0)).index_select(0, first)


def add_spans(graph: HeteroData, max_width: int | None = None) -> None:
    """Adds `span` nodes with edges to their first and last `word`, in place, to one graph or a batch."""
    word = graph["word"]
    if "ptr" in word:
        first, last = _spans_before(word.ptr[word.batch + 1], max_width)
    else:
        first, last = span_grid(word.num_nodes, max_width)
    spans = torch.arange(len(first))
    graph["span"].num_nodes = len(spans)
    graph[FIRST_WORD].edge_index = torch.stack([spans, first])
    graph[LAST_WORD].edge_index = torch.stack([spans, last])
