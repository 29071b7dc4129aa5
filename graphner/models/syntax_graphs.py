"""The part of a sentence's graph that comes from its parse. The public graph builders make it."""

import re
from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from torch_geometric.data import HeteroData
from torch_geometric.transforms import BaseTransform

from graphner.config import MhgatConfig
from graphner.data.records import Sentence
from graphner.data.trees import ROOT, PhraseTree
from graphner.data.vocabulary import Vocabulary
from graphner.graphs.conversion import dependency_graph, parse_graph
from graphner.graphs.syntax import DEPENDENCY, SYNTACTIC, edge_type_names
from graphner.graphs.tensors import long_tensor
from graphner.graphs.transforms import AddDependencyEdges, AddHopEdges, AddSyntacticEdges
from graphner.parsing.labels import Syntax

_NOUN_TAGS = ("NN", "NOUN", "PROPN", "NE", "NR")
_FUNCTION_TAGS = re.compile(r"(?<=\w)[-=].*")


class WordSyntax[Column](NamedTuple):
    """The columns of `graph["word"].syntax`. Pointers to other words are relative, so batching keeps them."""

    tag: Column
    is_noun: Column
    phrase: Column
    to_phrase_start: Column
    to_phrase_end: Column
    phrase_depth: Column
    relation: Column
    to_head: Column
    children: Column
    dependency_depth: Column


def phrase_tree(sentence: Sentence) -> PhraseTree:
    """Without function tags: NP-SBJ is an NP, as a parser would call it."""
    tree = sentence.phrases
    labels = [label if label.isalpha() else _FUNCTION_TAGS.sub("", label) for label in tree.labels]
    return replace(tree, labels=labels)


def edge_names(config: MhgatConfig, syntax: Syntax) -> dict[str, list[str]]:
    """For each relation between words that the graphs have, the name of each of its edge types."""
    names = {}
    if not config.uses_syntax:
        names["dependency"] = ["previous word", "next word"]
    if config.uses_syntax and config.dependency:
        names["dependency"] = edge_type_names(syntax.relations, ("head", "child"))
    if config.uses_syntax and config.constituency:
        names["syntactic"] = edge_type_names(syntax.phrases, ("left", "right"))
    for hop in range(2, config.hops + 1):
        names[f"hop{hop}"] = [f"{hop} hops left", f"{hop} hops right"]
    return names


class SyntaxGraphs:
    def __init__(self, syntax: Syntax, config: MhgatConfig) -> None:
        self.config = config
        self.tags = Vocabulary(syntax.tags)
        self.relations = Vocabulary(syntax.relations)
        self.phrases = Vocabulary(syntax.phrases)
        self.transforms: dict[tuple[str, str, str], BaseTransform] = {}
        if config.dependency or not config.uses_syntax:
            self.transforms[DEPENDENCY] = AddDependencyEdges(self.relations)
        if config.constituency and config.uses_syntax:
            self.transforms[SYNTACTIC] = AddSyntacticEdges(self.phrases, max_neighbours=config.max_neighbours)
        self.add_hops = AddHopEdges(config.hops, first=2, max_neighbours=config.max_neighbours)

    def __call__(self, sentence: Sentence) -> HeteroData:
        """A sentence's typed edges and word features. The trees stay behind, as they are slow to batch."""
        graph = HeteroData()
        if self.config.uses_syntax:
            tree = phrase_tree(sentence)
            trees = parse_graph(sentence.heads or (), sentence.deprels, tree)
            # One tensor, because batching costs the same for each attribute whatever its size.
            graph["word"].syntax = long_tensor(self._features(sentence, tree, trees)).T
        else:
            trees = dependency_graph(
                range(ROOT, len(sentence.tokens) - 1)
            )  # each word hangs on the one before
        for edge_type, transform in self.transforms.items():
            graph[edge_type].update(transform.forward(trees)[edge_type].to_dict())
        return graph

    def _features(self, sentence: Sentence, tree: PhraseTree, trees: HeteroData) -> WordSyntax[list[int]]:
        heads, word_nodes = sentence.heads or (), trees["word"]
        phrase_ids, extents = self.phrases.ids(tree.labels), tree.extents()
        phrase_depths = trees["phrase"].tree_depth.tolist()
        children = Counter(heads)
        return WordSyntax(
            tag=self.tags.ids(sentence.tags),
            is_noun=[tag.startswith(_NOUN_TAGS) for tag in sentence.tags],
            phrase=[phrase_ids[phrase] for phrase in tree.word_parents],
            to_phrase_start=[extents[phrase][0] - word for word, phrase in enumerate(tree.word_parents)],
            to_phrase_end=[extents[phrase][1] - word for word, phrase in enumerate(tree.word_parents)],
            phrase_depth=[phrase_depths[phrase] for phrase in tree.word_parents],
            relation=self.relations.ids(word_nodes.label),
            to_head=[0 if head == ROOT else head - word for word, head in enumerate(heads)],
            children=[children.get(word, 0) for word in range(len(heads))],
            dependency_depth=word_nodes.tree_depth.tolist(),
        )

    def finish(self, batch: HeteroData) -> HeteroData:
        """Adds the hop edges, and the number of words at each depth of the dependency trees."""
        batch = self.add_hops.forward(batch)
        if not self.config.uses_syntax:
            return batch
        features = WordSyntax(*batch["word"].syntax.unbind(1))
        batch.tree_levels = features.dependency_depth.bincount().tolist()
        if self.config.nouns_only:
            for edges in batch.edge_stores:
                if "edge_type" in edges:
                    kept = features.is_noun.bool()[edges.edge_index].all(0)
                    edges.update(
                        {"edge_index": edges.edge_index[:, kept], "edge_type": edges.edge_type[kept]}
                    )
        return batch
