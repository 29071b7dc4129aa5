"""The encoder reads a sentence's neighbours, alike in training and in every way of predicting."""

from itertools import product

import pytest
from helpers import sentence, text

import graphner
from graphner.scoring.metrics import keys

FIELDS = {"river": "place", "woman": "person"}
NAMES = ("knee", "hip", "arm", "leg")
PAIRS = list(product(FIELDS, NAMES))

# Only the sentence before shows what a name is.
SENTENCES = [
    each
    for field, name in PAIRS
    for each in (
        sentence(f"The {field} .", doc_id=field + name),
        sentence(f"See {name} .", (1, 2, FIELDS[field]), doc_id=field + name),
    )
]
TEXTS = [text(f"The {field} .\n\nSee {name} .", (name, FIELDS[field])) for field, name in PAIRS]


def finds_all(ner, records):
    return [keys(each) for each in ner.annotate(records)] == list(map(keys, records))


@pytest.fixture(scope="module")
def folder(train_tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("context")
    train_tiny(SENTENCES, out, SENTENCES, epochs=60, settings={"context": 5})
    return out


def test_a_neighbour_decides_a_label_in_sentences_and_in_raw_text(folder):
    ner = graphner.load(folder)
    assert finds_all(ner, SENTENCES)
    assert finds_all(ner, TEXTS)


def test_an_export_reads_context_too(folder, tmp_path):
    graphner.export(folder, tmp_path / "small")
    assert finds_all(graphner.load(tmp_path / "small"), SENTENCES)


def test_a_student_reads_the_context_of_unlabelled_sentences(folder, encoder, tmp_path):
    settings = graphner.load(folder).manifest.config.flat() | {"encoder": str(encoder)}
    student = graphner.distill(folder, SENTENCES, out=tmp_path, config="default", settings=settings)
    assert finds_all(student, SENTENCES)
