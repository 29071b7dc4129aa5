import shutil

import pytest
import spacy
from helpers import text

from graphner.spacy_component import _split_tokens

TEXT = "The dean of the University of Porto opened a new library on Monday."


def spans(doc):
    return [(span.start_char, span.end_char, span.label_) for span in doc.spans["sc"]]


def test_it_fills_spans_in_batches_and_survives_to_disk(ner, model_folder, tmp_path, monkeypatch):
    folder = shutil.copytree(model_folder(), tmp_path / "model")
    nlp = spacy.blank("en")
    component = nlp.add_pipe("graphner", config={"model": str(folder), "precision": "fp32"})
    expected = [(*entity.span, entity.label) for entity in ner.predict(TEXT)]
    assert spans(nlp(TEXT)) == expected
    assert nlp(TEXT).spans["sc"].attrs["depths"] == [0, 1, 2]

    calls, pipe = [], component.recognizer.pipe
    monkeypatch.setattr(component.recognizer, "pipe", lambda items, **_: calls.append(1) or pipe(items))
    assert list(map(spans, nlp.pipe([TEXT, "", TEXT]))) == [expected, [], expected]
    assert len(calls) == 1

    nlp.to_disk(tmp_path / "pipeline")
    shutil.rmtree(folder)
    assert spans(spacy.load(tmp_path / "pipeline")(TEXT)) == expected


def test_it_is_registered_by_entry_point():
    assert "graphner" in spacy.registry._entry_point_factories.get_entry_points()


@pytest.mark.parametrize("pipeline", ["blank:en", pytest.param("en_core_web_sm", marks=pytest.mark.english)])
def test_splitting_a_token_keeps_what_other_components_found(pipeline):
    nlp = spacy.load(pipeline)
    if not nlp.pipe_names:
        nlp.add_pipe("sentencizer")
    doc = nlp("We used antiCD28 cells. Paris agreed.")
    doc.spans["other"] = [doc.char_span(24, 29, "CITY")]
    before = [s.text for s in doc.sents], [e.text for e in doc.ents], doc[2].head.text
    _split_tokens(doc, text(doc.text, ("CD28", "X")).entities)
    assert doc.char_span(12, 16).text == "CD28"
    assert [(span.text, span.label_) for span in doc.spans["other"]] == [("Paris", "CITY")]
    assert ([s.text for s in doc.sents], [e.text for e in doc.ents]) == before[:2]
    assert doc[3].head.text == before[2].replace("anti", "")
