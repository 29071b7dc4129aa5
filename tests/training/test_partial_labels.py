"""A record is a negative only for the labels that it is complete for."""

from dataclasses import replace

import pytest
import torch
from helpers import lesson_batch, sample, scripted, sentence, untrained
from safetensors.torch import load_file

import graphner
from graphner.corpus.label_map import LabelMap
from graphner.training.coverage import Source, partial_sources
from graphner.training.labelled_graphs import take_targets
from graphner.training.splits import GoldReader
from graphner.training.tuning import ScoredGold

# Classes: none, A, A and B, B, C.
EVERY_CLASS = [sentence("a b c d", (0, 1, "A"), (1, 2, "A"), (1, 2, "B"), (2, 3, "B"), (3, 4, "C"))]


def only(labels, records):
    return [LabelMap.of(labels).record(record) for record in records]


def batch_and_targets(ner, *lessons):
    batch = lesson_batch(ner, *lessons)
    return batch, take_targets(batch, ner.manifest.schema, smoothing=0)


def test_the_loss_is_that_of_a_plain_loop(encoder):
    ner = untrained(encoder, records=EVERY_CLASS)
    records = [sentence("a b", (0, 1, "A"), annotated=["A"]), sentence("c", (0, 1, "C")), sentence("d")]
    beliefs = [{((0, 1),): {"C": 0.9}, ((1, 2),): {"A": 0.3, "C": 0.25}}]
    batch, targets = batch_and_targets(ner, records, "AC", beliefs)
    # For each span, the weight of each set of classes. B is unknown in the first sentence, and C is taught.
    wanted = [{(1, 2): 1}, {(0, 3): 1}, {(0, 3): 0.75, (4,): 0.25}, {(4,): 1}, {(0,): 1}]
    logits = torch.randn(5, 5, generator=torch.Generator().manual_seed(0))
    expected = -sum(
        weight * row[list(classes)].sum().log()
        for row, own in zip(logits.softmax(1), wanted, strict=True)
        for classes, weight in own.items()
    )
    torch.testing.assert_close(targets.loss(logits), expected / 4)
    assert not {"gold", "gaps", "taught"} & set(batch.node_types)

    probabilities, is_known = targets.boundaries()
    assert probabilities[:, 0].tolist() == [1, 0.25, 1, 0]
    assert (is_known[:, 0].tolist(), targets.has_known_parent.tolist()) == ([1, 0, 1, 1], [0, 1])


@pytest.mark.parametrize("model", ["triaffine", "mhgat"])
def test_complete_lessons_give_the_loss_of_gold_and_unknown_ones_give_none(encoder, model):
    ner = untrained(encoder, {"model": model})
    batch, targets = batch_and_targets(ner, sample()[:4])
    scores = ner.model(batch)
    plain = replace(targets, gaps=None, taught=None)
    torch.testing.assert_close(ner.model.loss(scores, targets), ner.model.loss(scores, plain))

    batch, targets = batch_and_targets(
        ner, [replace(each, entities=[], annotated=[]) for each in sample()[:4]]
    )
    assert ner.model.loss(ner.model(batch), targets).item() == pytest.approx(0, abs=1e-5)


def test_two_sources_with_different_labels_make_one_model(train_tiny, tmp_path, capsys):
    records = sample()[:30]
    graphner.write(only("PLACE", records), tmp_path / "places.jsonl")
    graphner.write(only("PLACE=", records), tmp_path / "others.jsonl")
    sources = [tmp_path / "places.jsonl", tmp_path / "others.jsonl"]
    ner = train_tiny(sources, tmp_path / "model", records, epochs=12, settings={"companion": False})
    assert "places.jsonl is complete for the labels that it has: PLACE." in capsys.readouterr().err
    # As negatives of one another, the two copies would hold every probability under a half.
    assert ner.evaluate(records, threshold=0.7)["f1"] > 0.7


@pytest.mark.parametrize("size", [1, 2, 5, 20])
def test_one_corpus_in_small_files_has_every_label_everywhere(size):
    records = [replace(record, doc_id=None) for record in sample()]
    parts = [Source("", records[start : start + size]) for start in range(0, len(records), size)]
    assert partial_sources(parts) == {}


def test_small_files_and_records_give_the_weights_of_one_file(train_tiny, tmp_path):
    records, dev = sample()[:12], sample()[12:13]
    files = [tmp_path / f"{index}.jsonl" for index in range(4)]
    for index, file in enumerate(files):
        graphner.write(records[3 * index : 3 * index + 3], file)
    train_tiny(files, tmp_path / "files", dev)
    train_tiny(records, tmp_path / "records", dev)
    weights = (load_file(tmp_path / name / "model.safetensors") for name in ("files", "records"))
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_which_labels_each_source_is_complete_for(tmp_path):
    (tmp_path / "folder").mkdir()
    for name, records in {
        "all": sample()[:40],
        "folder/a": only("PLACE", sample()[40:60]),
        "folder/b": only("ORG", sample()[60:80]),
        "negatives": [sentence("nothing here")] * 40,
        "says": [replace(each, annotated=["ROLE", "ORG"]) for each in only("ROLE", sample()[80:120])],
    }.items():
        graphner.write(records, tmp_path / f"{name}.jsonl")
    sources = [tmp_path / name for name in ("all.jsonl", "folder", "negatives.jsonl", "says.jsonl")]
    records = GoldReader(label_map=LabelMap.of("PLACE=LOC")).training(sources)
    assert [record.annotated for record in records[::40]] == [None, ("ORG", "LOC"), None, ("ROLE", "ORG")]


def test_tuning_counts_only_the_labels_that_a_record_is_complete_for(encoder):
    script = {"a b": {(0, 1): [0.9, 0, 0, 0], (1, 2): [0, 0, 0, 0.9]}}
    ner = scripted(untrained(encoder, records=EVERY_CLASS), script)
    f1 = [
        ScoredGold.of([sentence("a b", (0, 1, "A"), annotated=each)], ner.scorer, ner.manifest).f1(
            ner.decision
        )
        for each in (["A"], None)
    ]
    assert f1 == pytest.approx([1, 2 / 3])
