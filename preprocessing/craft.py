"""CRAFT's concept annotations, with their discontinuous mentions, to the native format.

    python preprocessing/craft.py SOURCE OUT_DIR

SOURCE is a checkout of github.com/UCDenver-ccp/CRAFT (the CRAFT project at the University of Colorado;
CC BY 3.0), or a folder that has its splits in the native format, as train.jsonl.xz and so on. Ten ontologies
are the labels, without their extension classes. Sentences and tokens are those of the dependency files, and
a token is cut wherever a mention starts or ends in it. A mention that crosses a sentence end is left out and
counted, and fragments that touch are joined. The published counts are those of the results in the manual.
"""

import argparse
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import common

import graphner
from graphner import GraphnerError, Sentence, Text
from graphner.console import say_counts
from graphner.data.files import read_text
from graphner.data.gold import trimmed_parts
from graphner.data.nesting import Parts, Span, outer_first

ONTOLOGIES = ("CHEBI", "CL", "GO_BP", "GO_CC", "GO_MF", "MOP", "NCBITaxon", "PR", "SO", "UBERON")
PUBLISHED = (18_951, 2_780, 9_099), (58_548, 9_478, 28_516)


def mentions(root: Path, article: str, text: Text) -> Iterator[tuple[Parts, str]]:
    """In characters. Knowtator gives an annotation one <span> for each fragment."""
    for label in ONTOLOGIES:
        file = root / f"concept-annotation/{label}/{label}/knowtator/{article}.txt.knowtator.xml"
        for annotation in ElementTree.parse(file).iter("annotation"):
            spans = sorted(
                (int(span.attrib["start"]), int(span.attrib["end"])) for span in annotation.iter("span")
            )
            if spans:
                yield trimmed_parts(text, text.entity_at(tuple(spans), label)), label


def token_offsets(file: Path, text: str) -> Iterator[list[Span]]:
    """For each sentence. The dependency files have no offsets, so each token is looked up after the last."""
    end = 0
    for sentence in graphner.read(file, format="conllu"):
        offsets = []
        for token in sentence.tokens:
            start = text.find(token, end)
            if start < 0:
                raise GraphnerError(f"{sentence.origin}: the article's text does not go on with {token!r}.")
            end = start + len(token)
            offsets.append((start, end))
        yield offsets


def sentences_of(root: Path, article: str) -> Iterator[Sentence]:
    text = Text(read_text(root / f"articles/txt/{article}.txt"))
    found = sorted(set(mentions(root, article, text)), key=lambda each: (outer_first(each[0]), each[1]))
    edges = sorted({edge for parts, _ in found for part in parts for edge in part})
    sentences = [
        [
            piece
            for start, end in offsets
            for piece in pairwise([start, *edges[bisect_right(edges, start) : bisect_left(edges, end)], end])
        ]
        for offsets in token_offsets(
            root / f"structural-annotation/dependency/conllu/{article}.conllu", text.text
        )
    ]
    first, stop = {}, {}
    for number, tokens in enumerate(sentences):
        for index, (start, end) in enumerate(tokens):
            first[start], stop[end] = (number, index), (number, index + 1)
    inside: defaultdict[int, list[tuple[Parts, str]]] = defaultdict(list)
    for parts, label in found:
        places = [place for start, end in parts for place in (first.get(start), stop.get(end))]
        if None not in places and places[0][0] == places[-1][0]:
            inside[places[0][0]].append(
                (tuple((first[start][1], stop[end][1]) for start, end in parts), label)
            )
    say_counts(article, {"mentions lie in no one sentence": len(found) - sum(map(len, inside.values()))})
    for number, tokens in enumerate(sentences):
        sentence = Sentence([text.surface(*token) for token in tokens], doc_id=article)
        yield sentence.with_entities(sentence.entity_at(parts, label) for parts, label in inside[number])


def convert(options: argparse.Namespace) -> common.Splits:
    root = options.source
    if not (root / "articles").is_dir():
        return {split: graphner.read(root / f"{split}.jsonl.xz") for split in common.SPLITS}
    return {
        split: [
            sentence
            for article in read_text(root / f"articles/ids/craft-ids-{split}.txt").split()
            for sentence in sentences_of(root, article)
        ]
        for split in common.SPLITS
    }


if __name__ == "__main__":
    common.run(common.arguments(__doc__), convert, PUBLISHED)
