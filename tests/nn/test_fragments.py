"""The fragment head, its targets and its decoder, each against a plain loop."""

from itertools import combinations, pairwise
from math import prod

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn.functional import gelu
from torch_geometric.data import HeteroData

from graphner.decoding.fragments import count_pairs, pair_index, readings
from graphner.nn.fragments import FragmentHead, envelope_graph
from graphner.training.envelope_targets import add_envelopes

envelopes = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 4)), min_size=1, max_size=4)


@given(envelopes)
def test_the_head_against_its_loop_twin(envelopes):
    torch.manual_seed(0)
    head, words = FragmentHead(6, 4, dropout=0), torch.randn(10, 6)
    first, distances = torch.tensor(envelopes).T
    expected = []
    for start, distance in envelopes:
        own, left, right, opening, closing = head.roles(words[start : start + distance + 1]).chunk(5, dim=1)
        nodes = [
            own[at]
            + left[max(at - 1, 0)]
            + right[min(at + 1, distance)]
            + opening[0]
            + closing[-1]
            + head.before(torch.tensor(at))
            + head.after(torch.tensor(distance - at))
            for at in range(distance + 1)
        ]
        source, target, inner = head.pair_roles(gelu(torch.stack(nodes))).chunk(3, dim=1)
        for a in range(distance + 1):
            for b in range(a, distance + 1):
                between = inner[a + 1 : b].mean(0) if b > a + 1 else 0
                pair = source[a] + target[b] + between + head.distance(torch.tensor(b - a))
                expected.append(head.classifier(gelu(pair)))
    graph = envelope_graph(first, first + distances, 5)
    torch.testing.assert_close(head(words, graph), torch.stack(expected), atol=1e-5, rtol=1e-4)
    sized = envelope_graph(first, first + distances, 5, nodes=len(graph.word), pairs=len(expected))
    torch.testing.assert_close(sized, graph)


def every_reading(width):
    """Each choice of inner words to leave out, as fragments."""
    for count in range(width - 1):
        for gaps in combinations(range(1, width - 1), count):
            yield tuple((low + 1, high) for low, high in pairwise([-1, *gaps, width]) if low + 1 < high)


@given(st.integers(3, 5), st.randoms(), st.sampled_from([0.01, 0.2]))
def test_the_decoder_against_trying_every_path(width, rng, least):
    pairs = [[[rng.random(), rng.random()] for _ in "fe"] for _ in range(count_pairs(width))]
    expected = {}
    for parts in every_reading(width):
        steps = [pairs[pair_index(start, end - 1, width)][0] for start, end in parts]
        steps += [pairs[pair_index(before[1] - 1, after[0], width)][1] for before, after in pairwise(parts)]
        probabilities = list(map(prod, zip(*steps, strict=True)))
        if max(probabilities) >= least:
            expected[parts] = pytest.approx(probabilities)
    assert dict(readings(pairs, width, least)) == expected


def test_a_model_that_believes_every_path_gives_few():
    assert len(readings([[[1.0], [1.0]]] * count_pairs(40), 40, 0.5)) == 8


@pytest.mark.parametrize(
    "gold",
    [
        {((0, 6),): 1},
        {((0, 3), (5, 6)): 1, ((0, 2), (4, 6)): 1},  # pain in left and right knee
        {((0, 1), (2, 3), (4, 6)): 1, ((0, 6),): 1},
        {((0, 1), (5, 6)): 0.6, ((0, 6),): 0.2},  # a teacher's, for an envelope that it gives 0.8
    ],
)
def test_the_targets_decode_to_the_readings_that_made_them(gold):
    graph = HeteroData()
    add_envelopes(graph, gold | {((7, 9),): 1, ((0, 40),): 1}, 32)  # too narrow and too wide for a gap
    assert graph["envelope"].ends.tolist() == [[0, 5]]
    of_envelope = graph["envelope"].reached[0, 0].item()
    found = readings(graph["envelope"].wanted.unsqueeze(2).tolist(), 6, 0.01)
    assert {parts: of_envelope * each for parts, (each,) in found} == pytest.approx(gold)
