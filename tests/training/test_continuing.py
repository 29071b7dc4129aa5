"""`--init` starts from a trained model."""

import shutil
from dataclasses import replace

import pytest
import torch
from helpers import sample, scores_of, sentence, text

import graphner
from graphner import GraphnerError
from graphner.corpus.label_map import LabelMap
from graphner.inference.recognizer import Recognizer
from graphner.training.optimizer import Optimizer

STILL = {"lr": 0, "encoder_lr": 0}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("model", ["triaffine", "mhgat"])
def test_each_old_label_keeps_its_weights_wherever_its_class_moves(model_folder, tmp_path, model):
    old, before = graphner.load(model_folder(model), precision="fp32"), contents(model_folder(model))
    new = [sentence("a b", (0, 1, "AAA"))]
    options = {"init": model_folder(model), "epochs": 1, "settings": STILL, "labels": "EVENT=,ORG=ZORG"}
    graphner.train(new, out=tmp_path, **options)
    ner = graphner.load(tmp_path, precision="fp32")
    assert (old.labels, ner.labels) == (["EVENT", "ORG", "PLACE", "ROLE"], ["AAA", "PLACE", "ROLE", "ZORG"])
    was, now = (scores_of(each, sample()[:3]) for each in (old, ner))
    name = "biaffine_cells" if model == "triaffine" else "logits"
    torch.testing.assert_close(getattr(now, name)[..., [0, 4, 2, 3]], getattr(was, name)[..., [0, 2, 3, 4]])
    assert contents(model_folder(model)) == before


def test_a_label_is_added_and_the_old_ones_stay(train_tiny, tmp_path, capsys):
    records = sample()[:40]
    old = train_tiny(records, tmp_path / "old", records, labels="PLACE=", epochs=15, config="fast")
    places = list(LabelMap.of("PLACE").records(records))
    new = graphner.train(places, out=tmp_path / "new", init=old, epochs=12)
    assert "The old model teaches EVENT, ORG, ROLE." in capsys.readouterr().err
    before, after = (each.evaluate(records, labels="PLACE=")["f1"] for each in (old, new))
    assert after > before - 0.05 > 0.7
    assert new.evaluate(records, labels="PLACE")["f1"] > 0.7
    assert new.decision == old.decision  # data with one label cannot tune it for all

    moved = graphner.train(places, out=tmp_path / "moved", init=old, epochs=1, drop_old_labels=True)
    assert moved.labels == ["PLACE"]


def test_it_keeps_the_vocabulary_and_claims_no_more_privacy_than_the_old_model(ner, tmp_path):
    config = replace(ner.manifest.config, min_records=1)
    old = Recognizer(replace(ner.manifest, config=config), ner.scorer)
    records = [text("Zyxwoldshire " * 50 + "龘龘", ("Zyxwold", "PLACE"), ("Zyxwoldshire " * 40, "ORG"))]
    new = graphner.train(records, out=tmp_path, init=old, epochs=1)
    assert (new.manifest.config.min_records, new.manifest.schema.max_width > 40) == (1, True)
    assert new.manifest.schema.segmenter == ner.manifest.schema.segmenter
    assert new.scorer.tokenizer.joined == ner.scorer.tokenizer.joined
    assert not any(
        b"Zyxwold" in content or "龘".encode() in content for content in contents(tmp_path).values()
    )


def test_bad_requests_are_refused_and_change_nothing(ner, model_folder, tmp_path):
    old = shutil.copytree(model_folder(), tmp_path / "old")
    before = contents(old)
    exported = Recognizer(replace(ner.manifest, export="int8"), ner.scorer)
    for options, message in (
        ({"init": old, "out": old, "overwrite": True}, "learns from"),
        ({"init": old, "out": old / "inside"}, "lies in the input folder"),
        ({"init": exported}, "exported model cannot be trained"),
        ({"init": old, "config": "fast"}, "--init keeps the model's"),
        ({"init": old, "settings": {"min_records": 5}}, "keeps the model's min_records"),
        ({"init": tmp_path / "nowhere"}, "no such model folder"),
        ({"drop_old_labels": True}, "goes with --init"),
    ):
        with pytest.raises(GraphnerError, match=message):
            graphner.train(sample()[:5], **{"out": tmp_path / "new"} | options)
    assert (contents(tmp_path), list(tmp_path.iterdir())) == (before, [old])


def test_the_command_resumes_only_from_the_same_model(run, model_folder, tmp_path):
    graphner.write(sample()[:8], tmp_path / "more.jsonl")
    command = ["train", "--train", tmp_path / "more.jsonl", "--out", tmp_path / "new"]
    assert run(*command, "--init", model_folder(), "--epochs", 1).returncode == 0
    assert "same --init" in run(*command, "--resume").stderr
    resumed = run(*command, "--init", model_folder(), "--epochs", 2, "--resume")
    assert (resumed.returncode, "Epoch 2/2" in resumed.stderr) == (0, True)


@pytest.mark.parametrize(("count", "pace"), [(4, 0.3), (40, 1), (60, 1)])
def test_a_model_goes_slowly_if_the_new_data_is_small_beside_the_old(
    model_folder, tmp_path, monkeypatch, count, pace
):
    old, records, paces = graphner.load(model_folder()), sample()[:count], []
    step = Optimizer.step
    monkeypatch.setattr(Optimizer, "step", lambda self, number: paces.append(self.pace) or step(self, number))
    ner = graphner.train(records, records, init=old, out=tmp_path, epochs=1, device="cpu")
    assert set(paces) == {pace}
    assert ner.manifest.trained_words == sum(len(each.tokens) for each in sample()[: max(count, 40)])


def test_with_nothing_held_out_it_trains_on_all_and_keeps_the_old_decision(model_folder, tmp_path):
    old, records = graphner.load(model_folder()), sample()[:60]
    ner = graphner.train(records, init=old, out=tmp_path, epochs=1, settings={"holdout": 0}, device="cpu")
    assert ner.manifest.trained_words == sum(len(each.tokens) for each in records)
    assert (ner.decision, ner.manifest.dev_scores) == (old.decision, None)
