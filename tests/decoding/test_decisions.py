"""From probabilities to entities: label totals, agreement within a document, overlap and thresholds."""

import json
from dataclasses import replace

import pytest
from helpers import deciding, sample, scripted, sentence, spans, text, triples, untrained
from hypothesis import given
from hypothesis import strategies as st

import graphner
from graphner import GraphnerError
from graphner.data import documents
from graphner.decoding.candidates import Candidate, ScoredRecord
from graphner.decoding.decision import Decision, Scale
from graphner.decoding.entities import accept
from graphner.decoding.overlap import compatible
from graphner.decoding.pooling import Pooled, pool
from graphner.inference import pipeline

cells = st.dictionaries(
    st.integers(0, 3), st.dictionaries(st.sampled_from("XYZ"), st.floats(0.05, 0.33), min_size=1), max_size=4
)


@given(st.lists(cells, min_size=1, max_size=3), st.sampled_from([0, 0.3, 1]))
def test_agreement_against_its_loop_twin(given, agreement):
    words, record = ["a", "b", "a", "a"], sentence("a b a a")

    def candidate(word, labels):
        return Candidate(*[((word, word + 1),)] * 2, {label: [labels[label]] for label in labels})

    document = [ScoredRecord(record, [candidate(*item) for item in each.items()]) for each in given]
    for own, pooled in zip(given, pool(document, Decision(agreement=agreement)), strict=True):
        for (word, labels), (_, probabilities) in zip(own.items(), pooled, strict=True):
            alike = [each[other] for each in given for other in each if words[other] == words[word]]
            for label in "XYZ":
                mean = sum(each.get(label, 0) for each in alike) / len(alike)
                expected = (1 - agreement) * labels.get(label, 0) + agreement * mean
                assert probabilities.get(label, 0) == pytest.approx(expected)


def clash(one, two, overlap):
    share_a_token = one[0] < two[1] and two[0] < one[1]
    nested = (one[0] <= two[0] and two[1] <= one[1]) or (two[0] <= one[0] and one[1] <= two[1])
    return {"flat": share_a_token, "nested": share_a_token and not nested, "any": False}[overlap]


@pytest.mark.parametrize("overlap", ["flat", "nested", "any"])
@given(spans)
def test_a_span_is_skipped_if_it_clashes_with_a_better_one(overlap, spans):
    ranked, slow = list(dict.fromkeys(spans)), []
    for span in ranked:
        if not any(clash(span, taken, overlap) for taken in slow):
            slow.append(span)
    ranked, slow = ([(span,) for span in own] for own in (ranked, slow))
    assert list(compatible(ranked, overlap)) == slow
    pooled = [Pooled(Candidate(span, span, {}), {"X": 1 / rank}) for rank, span in enumerate(ranked, 1)]
    accepted = accept(reversed(pooled), [["X"]], Decision(threshold=0, overlap=overlap))
    assert {each.offsets for each in accepted} == set(slow)


@pytest.mark.parametrize(
    ("classes", "threshold", "expected"),
    [
        ([0.39, 0.38, 0, 0], 0.4, {"A": 0.77}),
        ([0.2, 0.3, 0.2, 0], 0.4, {"A": 0.5, "B": 0.5}),
        ([0.45, 0, 0, 0.4], 0.3, {"A": 0.45}),  # A and C never shared a span
        ([0.1, 0.1, 0.1, 0.1], 0.4, {}),
    ],
)
def test_a_label_is_decided_on_its_total_over_the_label_sets(encoder, classes, threshold, expected):
    corpus = [sentence("a b c d", (0, 1, "A"), (1, 2, "A"), (1, 2, "B"), (2, 3, "B"), (3, 4, "C"))]
    ner = scripted(untrained(encoder, records=corpus), {"a": {(0, 1): classes}})
    assert {each.label: each.score for each in ner.predict(["a"], threshold=threshold)} == expected


def test_discontinuous_entities_have_their_own_scale_until_a_threshold_is_given():
    places = [((0, 3),), ((0, 1), (2, 3))]
    pooled = [Pooled(Candidate(parts, parts, {}), {"X": 0.5}) for parts in places]
    decision = Decision(0.4, discontinuous=Scale(1, -1, 0.2))
    assert [each.score for each in accept(pooled, [["X"]], decision)] == [0.5, 0.2689]
    assert [each.score for each in accept(pooled, [["X"]], decision.with_threshold(0.4))] == [0.5]


def test_the_boundary_filter_drops_a_span_with_an_unlikely_end():
    pooled = [
        Pooled(Candidate(((n, n + 1),), ((n, n + 1),), {}, boundary), {"X": 0.9})
        for n, boundary in enumerate((0.2, 0.3))
    ]
    assert [each.offsets for each in accept(pooled, [["X"]], Decision(boundary=0.3))] == [((1, 2),)]


def test_only_the_mentions_of_one_document_agree(encoder):
    sure, unsure = sentence("tat binds"), sentence("with tat")
    ner = untrained(encoder, records=[sentence("a b", (0, 1, "X"), (1, 2, "Y"))], agreement=0.6)
    scripted(ner, {"tat binds": {(0, 1): [0.9, 0]}, "with tat": {(1, 2): [0.2, 0.3]}})
    for ids, expected in (((1, 1), [(1, 2, "X")]), ((1, 2), []), ((None, None), [])):
        records = [replace(record, doc_id=name) for record, name in zip((sure, unsure), ids, strict=True)]
        assert triples(list(ner.pipe(records))[1]) == expected


def test_a_document_scores_the_same_alone_and_among_others(ner, monkeypatch):
    ner = deciding(ner, **Decision(agreement=0.6)._asdict())
    starts = [each.tokens[: 7 + number] for number, each in enumerate([sample()[0]] * 5)] * 3
    records = [graphner.Sentence(tokens, doc_id=number // 5) for number, tokens in enumerate(starts)]
    alone = [entities for start in (0, 5, 10) for entities in ner.pipe(records[start : start + 5])]
    monkeypatch.setattr(pipeline, "WORDS_AHEAD", 30)
    scores = [[e.score for entities in found for e in entities] for found in (alone, ner.pipe(records))]
    assert scores[0] == pytest.approx(scores[1], abs=1e-3)
    assert scores[0] != [e.score for entities in ner.pipe(r.tokens for r in records) for e in entities]


def test_an_endless_document_is_cut(monkeypatch):
    monkeypatch.setattr(documents, "LONGEST_DOCUMENT", 9)
    records = [sentence("a b", doc_id=0)] * 7 + [text("c", doc_id=0)] * 2 + [sentence("d")] * 2
    assert list(map(len, documents.documents(records, lambda record: record))) == [3, 3, 1, 1, 1, 1, 1]


def test_a_threshold_keeps_exactly_the_entities_that_reach_it(run, ner, model_folder, tmp_path):
    records = sample()[60:90]
    scores = sorted(e.score for entities in ner.pipe(records, threshold=0) for e in entities)
    middle = scores[len(scores) // 2]
    graphner.write(records, tmp_path / "in.jsonl")
    done = run("predict", model_folder(), tmp_path / "in.jsonl", "--threshold", middle, "--precision", "fp32")
    kept = [e["score"] for line in done.stdout.splitlines() for e in json.loads(line)["entities"]]
    assert sorted(kept) == [score for score in scores if score >= middle] != scores
    for bad in (50, -1, float("nan"), "0.5"):
        with pytest.raises(GraphnerError, match="from 0 to 1"):
            ner.pipe(records, threshold=bad)
    with pytest.raises(GraphnerError, match="one of flat, nested, any"):
        ner.pipe(records, overlap="none")
