"""Gives sentences the parts of a parse that they lack."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import batched

import regex

from graphner.data.records import Sentence
from graphner.data.trees import PhraseTree
from graphner.parsing.benepar_parser import BeneparParser
from graphner.parsing.labels import DEFAULT_PIPELINE
from graphner.parsing.spacy_parser import SpacyParser

_AT_ONCE = 1_000
_UNREADABLE = regex.compile(r"[\s\p{C}\ufffd]+|^\p{M}+")


class Parser:
    """Dependencies come from the spaCy `pipeline`, and phrases from `benepar` or from the dependencies.

    A sentence keeps the parts that it has, and neither library is loaded until one is missing.
    """

    def __init__(self, pipeline: str = DEFAULT_PIPELINE, benepar: str | None = None) -> None:
        self.pipeline = pipeline
        self.benepar = benepar

    @cached_property
    def _dependency_parser(self) -> SpacyParser:
        return SpacyParser(self.pipeline)

    @cached_property
    def _phrase_parser(self) -> BeneparParser:
        return BeneparParser(self.benepar or "")

    def pipe(self, sentences: Iterable[Sentence]) -> Iterator[Sentence]:
        for chunk in map(list, batched(sentences, _AT_ONCE, strict=False)):
            self._add_dependencies(chunk)
            self._add_phrases(chunk)
            yield from chunk

    def _add_dependencies(self, chunk: list[Sentence]) -> None:
        lacking = [
            index for index, sentence in enumerate(chunk) if sentence.tokens and sentence.heads is None
        ]
        if not lacking:
            return
        parses = self._dependency_parser([_readable(chunk[index].tokens) for index in lacking])
        for index, (tags, heads, deprels) in zip(lacking, parses, strict=True):
            sentence = chunk[index]
            chunk[index] = replace(
                sentence, pos=sentence.pos or tags, heads=heads, deprels=deprels, parser=self.pipeline
            )

    def _add_phrases(self, chunk: list[Sentence]) -> None:
        lacking = {index: each for index, each in enumerate(chunk) if each.tokens and each.tree is None}
        if self.benepar and lacking:
            tokens = [sentence.tokens for sentence in lacking.values()]
            trees = self._phrase_parser(tokens, list(map(_readable, tokens)))
        else:
            trees = [
                PhraseTree.from_dependencies(each.tokens, each.tags, each.heads or ()).to_penn()
                for each in lacking.values()
            ]
        for (index, sentence), tree in zip(lacking.items(), trees, strict=True):
            chunk[index] = replace(sentence, tree=tree, phrase_parser=self.benepar)


def _readable(tokens: Sequence[str]) -> list[str]:
    """Both parsers fail on a token with nothing visible in it."""
    return [token if token.isalnum() else _UNREADABLE.sub("", token) or "_" for token in tokens]
