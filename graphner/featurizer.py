"""Turns a sentence into the graph that a model reads."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache

import regex
import torch
from torch_geometric.data import HeteroData
from torch_geometric.loader import DataLoader

from graphner.config import Config
from graphner.encoders import PieceTokenizer
from graphner.graphs.pieces import add_pieces
from graphner.graphs.spans import add_spans, span_position
from graphner.graphs.tensors import long_tensor
from graphner.nesting import Span
from graphner.parsing.parser import Parser
from graphner.records import Sentence
from graphner.schema import SHAPE_BUCKETS, Schema
from graphner.syntax_features import SyntaxFeaturizer

_RUNS = regex.compile(r"(?P<XX>\p{Lu}{2,})|(?P<X>\p{Lu})|(?P<x>[\p{L}\p{M}]+)|(?P<d>\p{N}+)")


@lru_cache(maxsize=65_536)
def shape_id(word: str, glued: bool) -> int:
    """A hash of the word's pattern, "XX-d" for IL-2, which an uncased encoder cannot see.

    Saved weights depend on these numbers.
    """
    shape = _RUNS.sub(lambda run: run.lastgroup or "", word)
    shape = shape if len(shape) <= 6 else f"{shape[:3]}~{shape[-3:]}"
    return zlib.crc32(("+" * glued + shape).encode(errors="replace")) % SHAPE_BUCKETS


class Featurizer:
    def __init__(self, tokenizer: PieceTokenizer, schema: Schema, config: Config) -> None:
        self.tokenizer = tokenizer
        self.schema = schema
        self.syntax = SyntaxFeaturizer(schema.syntax, config.mhgat) if config.model == "mhgat" else None
        self.parser = Parser(schema.syntax.parser, schema.syntax.benepar) if config.needs_parse else None

    def graphs(self, sentences: Iterable[Sentence]) -> list[HeteroData]:
        """Parses the sentences first, if the model needs a parse and they have none."""
        return list(map(self, self.parser.pipe(sentences) if self.parser else sentences))

    def batches(self, graphs: Sequence[HeteroData], batches: Sequence[list[int]]) -> Iterator[HeteroData]:
        """The graphs at each list of indices, joined into one that a model can read."""
        joined = DataLoader(graphs, batch_sampler=batches, generator=torch.Generator())
        return map(self.syntax.finish, joined) if self.syntax else iter(joined)

    def __call__(self, sentence: Sentence) -> HeteroData:
        """The graph of a sentence that has at least one token. Its entities are not read."""
        tokens, tokenizer = sentence.tokens, self.tokenizer
        glued = sentence.glued or [False] * len(tokens)
        graph = HeteroData()
        shapes = long_tensor(list(map(shape_id, tokens, glued)))
        graph["word"].update({"num_nodes": len(tokens), "shape_id": shapes})
        add_pieces(
            graph,
            tokenizer(tokens),
            window=tokenizer.window,
            prefix=tokenizer.prefix,
            suffix=tokenizer.suffix,
        )
        add_spans(graph, self.schema.max_width, share=True)
        if self.syntax:
            self.syntax.add(graph, sentence)
        return graph

    def labelled(self, sentence: Sentence, gold: Mapping[Span, frozenset[str]]) -> HeteroData:
        """The graph, with each span's gold class in `graph["span"].y` for the loss."""
        graph = self(sentence)
        classes = torch.zeros(graph["span"].num_nodes, dtype=torch.int16)
        for (start, end), labels in gold.items():
            position = span_position(start, end, len(sentence.tokens), self.schema.max_width)
            classes[position] = self.schema.class_of[labels]
        graph["span"].y = classes
        return graph
