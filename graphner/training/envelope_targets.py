"""The nodes of a labelled graph that say which fragments and edges lie inside each envelope."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import HeteroData

from graphner.data.nesting import Parts, Span, envelope
from graphner.decoding.candidates import NARROWEST_ENVELOPE
from graphner.decoding.fragments import count_pairs, pair_index
from graphner.graphs.tensors import long_tensor
from graphner.nn.fragments import FragmentTargets, envelope_graph


def add_envelopes(graph: HeteroData, readings: Mapping[Parts, float], max_envelope: int) -> None:
    """`readings` has the probability that some parts are an entity. A continuous one has only one."""
    of_envelope: defaultdict[Span, dict[Parts, float]] = defaultdict(dict)
    for parts, probability in readings.items():
        start, end = envelope(parts)
        if NARROWEST_ENVELOPE <= end - start <= max_envelope:
            of_envelope[start, end][parts] = probability
    nothing = np.zeros((0, 2), np.float32)
    of_each = [(nothing, nothing), *(_wanted_and_reached(span, own) for span, own in of_envelope.items())]
    wanted, reached = (torch.from_numpy(np.concatenate(column)) for column in zip(*of_each, strict=True))
    ends = long_tensor([(start, end - 1) for start, end in of_envelope]).view(-1, 2)
    graph["envelope"].update({"num_nodes": len(ends), "ends": ends, "wanted": wanted, "reached": reached})


def _wanted_and_reached(span: Span, readings: Mapping[Parts, float]) -> tuple[np.ndarray, np.ndarray]:
    """A path steps from a fragment's first word to its last, then along an edge to the next, and so on."""
    start, width = span[0], span[1] - span[0]
    taken, reached = np.zeros((count_pairs(width), 2), np.float32), np.zeros((width, 2), np.float32)
    for parts, probability in readings.items():
        path = chain.from_iterable((low - start, high - start - 1) for low, high in parts)
        for step, (source, target) in enumerate(pairwise(path)):
            taken[pair_index(source, target, width), step % 2] += probability
            reached[source, step % 2] += probability
    # Several entities may pass through one word, and each of their steps is then certain.
    reached = reached.clip(max=1)
    of_source = reached.repeat(range(width, 0, -1), axis=0)
    return (taken / of_source.clip(min=1e-6)).clip(max=1), reached


def fragment_targets(nodes: Any, sentence_starts: Tensor, max_envelope: int) -> FragmentTargets:
    """`nodes` are the envelope nodes of a batch."""
    first, last = (nodes.ends + sentence_starts[nodes.batch].unsqueeze(1)).unbind(1)
    graph = envelope_graph(first, last, max_envelope, nodes=len(nodes.reached), pairs=len(nodes.wanted))
    return FragmentTargets(graph, nodes.wanted, nodes.reached)
