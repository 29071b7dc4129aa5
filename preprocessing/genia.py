"""GENIA, from the official archive to the native format.

    python preprocessing/genia.py GENIAcorpus3.02.tgz OUT_DIR [--text]

The archive is the GENIA Project's term corpus, version 3.02 (annotations CC BY 3.0). This is the usual
nested-NER setting: five labels, no coordinated terms, one label for each span, and the last tenth of the
sentences as the test split. Tokens end at white space and at every tag. With --text, nothing is
tokenised: a record is the sentences that an article has in that split, with character offsets. The
published counts are the MHGAT paper's; the dual-triaffine paper has 5,506 test entities, as here.
"""

import argparse
import re
import tarfile
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import common

from graphner import Entity, GraphnerError, Sentence, Text
from graphner.corpus.reshaping import joined_texts

LABELS = ("protein", "DNA", "RNA", "cell_type", "cell_line")  # the first wins a span that has two
FIRST_TEST, LAST_DEV = 16_692, 6_672
PUBLISHED = (15_022, 1_669, 1_855), (47_027, 4_469, 5_596)


def flatten(element: ElementTree.Element, text: str, tagged: list[tuple[int, int, str]]) -> str:
    """Appends the element's text to `text`, and the offsets and class of each term to `tagged`."""
    text += element.text or ""
    for term in element:
        start, slot = len(text), len(tagged)
        text = flatten(term, text, tagged)
        tagged.insert(slot, (start, len(text), term.get("sem", "")))
        text += term.tail or ""
    return text


def convert(element: ElementTree.Element, doc_id: str) -> tuple[Sentence, Text]:
    tagged: list[tuple[int, int, str]] = []
    plain = Text(flatten(element, "", tagged), doc_id=doc_id)
    labels: dict[tuple[int, int], str] = {}
    for start, end, name in tagged:
        if label := next((label for label in LABELS if name.startswith(f"G#{label}")), None):
            span = plain.trimmed(start, end)
            labels[span] = min(label, labels.get(span, label), key=LABELS.index)
    cuts = sorted({0, len(plain.text), *(offset for term in tagged for offset in term[:2])})
    words = [
        word for start, end in pairwise(cuts) for word in re.compile(r"\S+").finditer(plain.text, start, end)
    ]
    first = {word.start(): index for index, word in enumerate(words)}
    stop = {word.end(): index for index, word in enumerate(words, 1)}
    entities = [
        Entity(start=first[start], end=stop[end], label=label) for (start, end), label in labels.items()
    ]
    return (
        Sentence([word[0] for word in words], entities=entities, doc_id=doc_id),
        plain.with_entities(plain.entity(*span, label) for span, label in labels.items()),
    )


def articles(archive: Path) -> Iterator[ElementTree.Element]:
    if archive.is_file() and tarfile.is_tarfile(archive):
        with tarfile.open(archive) as files:
            for name in files.getnames():
                if name.endswith("GENIAcorpus3.02.xml"):
                    return ElementTree.parse(files.extractfile(name)).iter("article")
    raise GraphnerError(f"{archive} is not the GENIAcorpus3.02.tgz archive.")


def split(options: argparse.Namespace) -> common.Splits:
    splits: dict[str, list] = {"train": [], "dev": [], "test": []}
    index = 0
    for article in articles(options.source):
        texts: dict[str, list[Text]] = {name: [] for name in splits}
        for element in article.iter("sentence"):
            name = (
                "test" if index >= FIRST_TEST else "dev" if index % 4 == 0 and index <= LAST_DEV else "train"
            )
            sentence, text = convert(element, article.findtext("articleinfo/bibliomisc"))
            texts[name].append(text)
            if not options.text:
                splits[name].append(sentence)
            index += 1
        for name, parts in texts.items():
            if options.text and parts:
                splits[name].append(joined_texts(parts, " "))
    return splits


if __name__ == "__main__":
    parser = common.arguments(__doc__)
    parser.add_argument("--text", action="store_true", help="write untokenised text with character offsets")
    common.run(parser, split, PUBLISHED)
