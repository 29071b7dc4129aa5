"""Checks the graph builders on a whole treebank: hop edges against networkx, and both round trips.

python experiments/check_gum_graphs.py GUM_FOLDER    # NAME.conllu with NAME.ptb beside it
"""

import sys

import networkx as nx
import torch

import graphner
from graphner import graphs
from graphner.config import MhgatConfig

HOPS = 3


def check(sentence: graphner.Sentence) -> int:
    """Returns the most neighbours that one of its words has within HOPS."""
    length, tree = len(sentence.tokens), sentence.phrases
    dependencies = graphs.dependency_graph(sentence.heads, sentence.deprels)
    assert graphs.to_heads(dependencies) == (sentence.heads, sentence.deprels), sentence.origin
    assert graphs.to_phrase_tree(graphs.constituency_graph(tree)).to_penn() == sentence.tree, sentence.origin

    syntactic, _ = graphs.syntactic_edges(tree, [0] * len(tree.labels), sentence.heads)
    edges = torch.cat([dependencies["word", "child", "word"].edge_index, syntactic], dim=1)
    reference = nx.empty_graph(length)
    reference.add_edges_from(edges.T.tolist())
    distances = dict(nx.all_pairs_shortest_path_length(reference, cutoff=HOPS))
    expected = sorted((d, a, b) for a, row in distances.items() for b, d in row.items() if d)
    rings = enumerate(graphs.hop_edges(edges, length, HOPS), 1)
    assert sorted((d, a, b) for d, ring in rings for a, b in ring.T.tolist()) == expected, sentence.origin
    return max(map(len, distances.values())) - 1


if __name__ == "__main__":
    most = [check(sentence) for sentence in graphner.read(sys.argv[1])]
    capped = sum(count > MhgatConfig().max_neighbours for count in most)
    print(f"{len(most)} sentences agree. Most neighbours of a word: {max(most)}. Over the cap: {capped}.")
