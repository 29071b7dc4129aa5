"""Finds the fragments of discontinuous entities, and the edges that join them.

A span head finds an entity's envelope, which runs from its first word to its last, as it finds any span.
Inside each envelope, every pair of words (a, b) with a <= b is then asked two things: whether a to b is a
fragment, and whether an edge joins a fragment that ends at a to one that starts at b.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, gelu

from graphner.nn.basic import Dropout
from graphner.nn.grid_features import DistanceEmbedding


class EnvelopeGraph(NamedTuple):
    """Each envelope has a node of its own for each of its words. Pairs go by envelope, then a, then b.

    word, before, after: (nodes,) the node's word, and how many of its envelope's words lie on either side
    source, distance:    (pairs,) the node a, and b - a
    """

    word: Tensor
    before: Tensor
    after: Tensor
    source: Tensor
    distance: Tensor


def envelope_graph(
    first: Tensor, last: Tensor, width: int, *, nodes: int | None = None, pairs: int | None = None
) -> EnvelopeGraph:
    """A caller that knows how many `nodes` and `pairs` there will be saves a GPU from reporting that.

    Shapes: first, last (envelopes,)
    """
    steps = torch.arange(width, device=first.device)
    envelope, before = _true_cells(steps <= (last - first).unsqueeze(1), nodes)
    word = first[envelope] + before
    after = last[envelope] - word
    return EnvelopeGraph(word, before, after, *_true_cells(steps <= after.unsqueeze(1), pairs))


def _true_cells(mask: Tensor, count: int | None) -> tuple[Tensor, Tensor]:
    cells = mask.nonzero() if count is None else mask.nonzero_static(size=count)
    if torch.compiler.is_exporting():
        torch._check(cells.shape[0] > 0)
        torch._check(cells.shape[0] < 2**40)  # its own bound would not fit in an ONNX integer
    return cells[:, 0], cells[:, 1]


class FragmentTargets(NamedTuple):
    """Each question is asked only of the words that an entity reaches, so answers multiply along a path.

    wanted:  (pairs, 2) the probability of the fragment, and of the edge
    reached: (nodes, 2) the probability that a fragment starts at the node, and that an edge does
    """

    graph: EnvelopeGraph
    wanted: Tensor
    reached: Tensor

    def loss(self, logits: Tensor) -> Tensor:
        """Summed over pairs. Shapes: logits (pairs, 2) -> ()"""
        weight = self.reached[self.graph.source]
        return binary_cross_entropy_with_logits(logits, self.wanted, weight=weight, reduction="sum")


class FragmentHead(nn.Module):
    """Shapes: words (words, in_dim), EnvelopeGraph -> logits (pairs, 2), of the fragment and of the edge"""

    def __init__(self, in_dim: int, dim: int, *, dropout: float) -> None:
        super().__init__()
        self.roles = nn.Linear(in_dim, 5 * dim)
        self.before, self.after = DistanceEmbedding(dim), DistanceEmbedding(dim)
        self.dropout = Dropout(dropout)
        self.pair_roles = nn.Linear(dim, 3 * dim)
        self.distance = DistanceEmbedding(dim)
        self.classifier = nn.Linear(dim, 2)
        nn.init.constant_(self.classifier.bias, -1.0)

    def forward(self, words: Tensor, graph: EnvelopeGraph) -> Tensor:
        as_source, as_target, as_inner = self.pair_roles(self._nodes(words, graph)).float().chunk(3, dim=1)
        source, target = graph.source, graph.source + graph.distance
        totals = as_inner.cumsum(0)
        between = (totals - as_inner).index_select(0, target) - totals.index_select(0, source)
        count = (graph.distance - 1).unsqueeze(1)
        mean_between = between * (count > 0) / count.clamp(min=1)
        ends = as_source.index_select(0, source) + as_target.index_select(0, target)
        return self.classifier(gelu(ends + mean_between + self.distance(graph.distance))).float()

    def _nodes(self, words: Tensor, graph: EnvelopeGraph) -> Tensor:
        """A node sums messages from its own word, its two neighbours and its envelope's two ends."""
        own, *messages = self.roles(words.index_select(0, graph.word)).chunk(5, dim=1)
        before, after = graph.before, graph.after
        node = torch.arange(before.shape[0], device=before.device)
        senders = node - before.clamp(max=1), node + after.clamp(max=1), node - before, node + after
        summed = own + self.before(before) + self.after(after)
        for message, sender in zip(messages, senders, strict=True):
            summed = summed + message.index_select(0, sender)
        return self.dropout(gelu(summed))
