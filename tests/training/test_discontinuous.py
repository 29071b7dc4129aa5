"""Discontinuous entities, from training data through every interface."""

import json
import re
from contextlib import nullcontext
from dataclasses import replace
from itertools import product

import pytest
import torch
from helpers import TINY, labelled_batch, sample, untrained
from serving.stand_in import app_of, serving

import graphner
from graphner import Config, Sentence, Text
from graphner.inference.processes import Processes
from graphner.scoring.metrics import keys
from graphner.training.examples import examples_of
from graphner.training.optimizer import Optimizer
from graphner.training.reach import out_of_reach
from graphner.training.schema_fitting import fit_schema
from graphner.training.step import TrainingStep

# Each has its entities, as the places of their words.
PATTERNS = {
    "{part} pain and cramps .": ["01", "03"],
    "pain in left and right {part} .": ["0125", "0145"],
    "severe , daily {part} and back pain .": ["036", "056"],
    "a sore {part} today .": ["12"],
    "very bad {part} pain .": ["0123", "23"],
}


def report(pattern, part):
    record = Sentence(pattern.format(part=part).split())
    runs = ("".join("x" if str(at) in words else " " for at in range(9)) for words in PATTERNS[pattern])
    parts = (tuple(run.span() for run in re.finditer("x+", each)) for each in runs)
    return record.with_entities(record.entity_at(each, "symptom") for each in parts)


REPORTS = [report(*each) for each in product(PATTERNS, ("knee", "hip", "arm", "leg", "foot", "eye"))]
TEXTS = [each.joined() for each in REPORTS]


def without_fragments(records):
    return [
        each.with_entities(entity for entity in each.entities if not entity.fragments) for each in records
    ]


def finds_all(ner, records):
    return [keys(each) for each in ner.annotate(records)] == list(map(keys, records))


@pytest.fixture(scope="module")
def folder(train_tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("fragments")
    train_tiny(TEXTS, out, TEXTS, epochs=25)
    return out


@pytest.fixture(scope="module")
def ner(folder):
    return graphner.load(folder, device="cpu", precision="fp32")


def test_shared_fragments_shared_envelopes_and_three_fragments_are_found(ner):
    assert finds_all(ner, TEXTS)
    scores = ner.evaluate(TEXTS)["discontinuous"]
    assert (scores["f1"], scores["support"]) == (1, 30)
    found = ner.predict("knee pain and cramps .")
    assert [(each.text, each.span, each.fragments, each.depth) for each in found] == [
        ("knee cramps", (0, 20), ((0, 4), (14, 20)), 0),
        ("knee pain", (0, 9), (), 0),  # "pain" lies in the other's gap
    ]


def test_flat_entities_share_no_word(ner):
    assert [len(each) for each in ner.pipe(TEXTS, overlap="flat")] == [1] * len(TEXTS)


@pytest.mark.english
def test_mhgat_finds_them_too(train_tiny, tmp_path):
    settings = {"companion": False}
    assert finds_all(
        train_tiny(REPORTS, tmp_path, REPORTS, model="mhgat", epochs=25, settings=settings), REPORTS
    )


def test_each_passage_of_a_long_text_has_its_own_offsets(ner):
    one = TEXTS[0].text + "\n\n"
    segmenter = replace(ner.manifest.schema.segmenter, pack=0)
    by_sentence = graphner.Recognizer(
        replace(ner.manifest, schema=replace(ner.manifest.schema, segmenter=segmenter)), ner.scorer
    )
    found = [each.fragments for each in by_sentence.predict(one * 50) if each.fragments]
    assert found == [((at, at + 4), (at + 14, at + 20)) for at in range(0, 50 * len(one), len(one))]


def test_an_export_finds_the_same(ner, folder, tmp_path):
    exported = graphner.export(folder, tmp_path)
    assert finds_all(exported, TEXTS)
    assert exported.predict("a") == ner.predict("a") == []
    scores = [[each.score for own in model.pipe(TEXTS) for each in own] for model in (exported, ner)]
    assert scores[0] == pytest.approx(scores[1], abs=2e-4)


def test_a_student_learns_them_from_its_teacher_alone(ner, encoder, tmp_path, capsys):
    options = {"encoder": encoder, "device": "cpu", "overwrite": True, "out": tmp_path}
    text = [Text(each.text) for each in TEXTS]
    assert finds_all(graphner.distill(ner, text, epochs=40, settings=TINY, **options), TEXTS)
    student = graphner.distill(ner, text, epochs=1, settings=TINY | {"discontinuous": False}, **options)
    assert not student.manifest.schema.max_envelope
    assert "30 of the teachers' entities" in capsys.readouterr().err


def test_continuing_keeps_them_while_a_label_is_added(folder, tmp_path):
    parts = [each.with_entities([each.entity(0, each.text.index(" "), "first")]) for each in TEXTS]
    ner = graphner.train(parts, parts, init=folder, out=tmp_path, epochs=10, device="cpu")
    assert ner.evaluate(TEXTS, labels="symptom")["discontinuous"]["f1"] == 1


def test_continuing_a_model_that_had_none_adds_them(train_tiny, tmp_path):
    plain = without_fragments(REPORTS)
    old = train_tiny(plain, tmp_path / "old", plain, epochs=5, settings={"companion": False})
    assert not any("fragments" in name for name in old.scorer.ensemble.weights())
    ner = graphner.train(REPORTS, REPORTS, init=old, out=tmp_path / "new", epochs=40, device="cpu")
    assert finds_all(ner, REPORTS)


def test_the_server_gives_fragments_and_counts_what_label_studio_cannot_take(ner, capfd):
    labels = '<Labels name="l" toName="t"><Label value="symptom"/></Labels>'
    config = f'<View>{labels}<Text name="t" value="$t"/></View>'
    task = {"label_config": config, "tasks": [{"data": {"t": TEXTS[0].text}}]}
    with serving(app_of(ner)) as client:
        (entities,) = client.ask("/predict", {"texts": [TEXTS[0].text]}).body["results"]
        (suggested,) = client.ask("/label-studio/predict", task).body["results"]
    assert [each.get("fragments") for each in entities] == [[[0, 4], [14, 20]], None]
    assert [each["value"]["text"] for each in suggested["result"]] == ["knee pain"]
    assert "1 discontinuous entities were not suggested" in capfd.readouterr().err


def test_spacy_gets_their_fragments_in_a_group_of_their_own(folder):
    nlp = pytest.importorskip("spacy").blank("en")
    nlp.add_pipe("graphner", config={"model": str(folder)})
    doc = nlp(TEXTS[0].text)
    assert [span.text for span in doc.spans["sc"]] == ["knee pain"]
    assert [span.text for span in doc.spans["sc_fragments"]] == ["knee", "cramps"]
    assert doc.spans["sc_fragments"].attrs["entities"] == [0, 0]


def test_the_command_line_writes_them_or_counts_them(folder, run, tmp_path):
    graphner.write(TEXTS[:1], tmp_path / "in.jsonl")
    run("predict", folder, tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl")
    assert json.loads((tmp_path / "out.jsonl").read_text())["entities"][0]["fragments"] == [[0, 4], [14, 20]]
    result = run("predict", folder, tmp_path / "in.jsonl", "--out", tmp_path / "out.spacy")
    assert "1 discontinuous entities were left out" in result.stderr
    assert "discontinuous" in run("evaluate", folder, tmp_path / "in.jsonl").stdout


@pytest.mark.parametrize(
    ("records", "setting", "is_learnt"),
    [
        (REPORTS[:4], None, False),
        (REPORTS[:5], None, True),
        (REPORTS[:5] + REPORTS[-1:] * 600, None, False),
        (REPORTS[:5] * 20 + REPORTS[-1:] * 12_000, None, True),
        (REPORTS[:1], True, True),
        (REPORTS, False, False),
    ],
)
def test_they_are_learnt_if_there_are_enough(records, setting, is_learnt):
    assert bool(fit_schema(records, Config(discontinuous=setting)).max_envelope) == is_learnt


def test_tokens_are_cut_at_fragments_and_touching_fragments_are_one():
    record = Text("neuro/cardiotoxic or sore eye")
    found = [((0, 5), (12, 17)), ((21, 25), (26, 29))]
    corpus = [record.with_entities(record.entity_at(parts, "X") for parts in found)] * 5
    schema = fit_schema(corpus, Config())
    assert next(examples_of(corpus[0], schema)).reached == [found[0], ((21, 29),)]
    assert out_of_reach(corpus, schema, "nested") == {}


def test_a_gap_that_is_too_long_is_reported():
    wide = Sentence(["a"] * 60)
    wide = wide.with_entities([wide.entity_at(((0, 1), (59, 60)), "symptom")])
    schema = fit_schema([*REPORTS * 4, wide], Config())
    assert list(out_of_reach([wide], schema, "nested")) == [
        "in fragments that spread over more than 32 tokens"
    ]


@pytest.mark.parametrize("records", [REPORTS[:8], [sample()[0].with_entities([])]], ids=["some", "none"])
def test_a_step_with_fragments_reads_no_value_back_from_its_device(encoder, monkeypatch, records):
    ner = untrained(encoder, records=REPORTS)
    batch = labelled_batch(ner, records)
    optimizer = Optimizer(ner.scorer.ensemble.train().to("meta"), batch["piece"].input_id, steps=10)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    TrainingStep(optimizer, Processes("meta"), "fp32")(batch.to("meta"), 0)
    assert {"fragments.roles.weight", "companion.fragments.roles.weight"} <= optimizer.moments().keys()


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_bf16_finds_the_same(folder, device):
    assert finds_all(graphner.load(folder, device=device, precision="bf16"), TEXTS)
