import json
import re
import shutil
import signal
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from helpers import TINY, sample, sentence, triples, untrained
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import graphner
from graphner import GraphnerError
from graphner.cli.training import run_demo
from graphner.corpus import write
from graphner.data.nesting import count_crossing, count_sharing
from graphner.decoding.decision import Decision
from graphner.training import labelled_graphs, loop, selection
from graphner.training.schedule import Schedule, with_batch_size

both_models = pytest.mark.parametrize("model", ["triaffine", "mhgat"])


def same_weights(*folders):
    first, second = (load_file(folder / "model.safetensors") for folder in folders)
    return all(torch.equal(first[name], second[name]) for name in first)


@both_models
def test_it_learns(model_folder, model):
    assert graphner.load(model_folder(model)).evaluate(sample()[:40])["f1"] > 0.85


def test_the_demo_finds_nested_entities_in_unseen_sentences(capsys):
    assert run_demo() > 0.8
    assert "\n      Bologna  [PLACE" in capsys.readouterr().out


@both_models
def test_the_seed_decides_the_weights(train_tiny, tmp_path, monkeypatch, model):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        train_tiny(sample()[:12], tmp_path / name, model=model, seed=seed)
        monkeypatch.setattr(labelled_graphs, "_KEPT", 5)  # graphs that are built again must be the same
    assert same_weights(tmp_path / "a", tmp_path / "b")
    assert not same_weights(tmp_path / "a", tmp_path / "c")


KILLED_AT_STEP = """
import os, signal, sys, torch
from graphner import cli
from graphner.training.step import TrainingStep
torch.set_num_threads(1)
take_step = TrainingStep.__call__
def step_or_die(self, batch, step, weight):
    if step == self.optimizer.steps // 2:
        os.kill(os.getpid(), signal.SIGKILL)
    return take_step(self, batch, step, weight)
TrainingStep.__call__ = step_or_die
cli.main()
"""


@both_models
def test_a_killed_run_resumes_to_the_same_weights(run, encoder, tmp_path, model):
    write(sample()[:40], tmp_path / "train.jsonl")
    (tmp_path / "tiny.yaml").write_text(str(TINY | {"checkpoint_minutes": 0}))
    data = ["train", "--train", tmp_path / "train.jsonl", "--device", "cpu"]
    options = [
        *data,
        "--encoder",
        encoder,
        "--model",
        model,
        "--epochs",
        3,
        "--config",
        tmp_path / "tiny.yaml",
    ]
    assert run(*options, "--out", tmp_path / "whole").returncode == 0
    command = [sys.executable, "-c", KILLED_AT_STEP, *map(str, options), "--out", tmp_path / "cut"]
    assert subprocess.run(command, capture_output=True).returncode == -signal.SIGKILL
    assert graphner.load(tmp_path / "cut").labels
    assert "Resuming after step" in run(*data, "--out", tmp_path / "cut", "--resume").stderr
    states = [
        torch.load(tmp_path / name / "checkpoint/state.pt", weights_only=True) for name in ("whole", "cut")
    ]
    torch.testing.assert_close(states[0]["model"], states[1]["model"], rtol=0, atol=0)
    assert same_weights(tmp_path / "whole", tmp_path / "cut")


def test_a_model_is_not_overwritten_unasked(train_tiny, tmp_path):
    records = sample()[:12]
    train_tiny(records, tmp_path)
    weights = (tmp_path / "model.safetensors").read_bytes()
    for options, message in (
        ({}, "already holds a model"),
        ({"resume": True, "seed": 5}, "cannot resume"),
        ({"resume": True, "dev": records}, "data differs"),
        ({"overwrite": True, "encoder": tmp_path / "nowhere"}, "cannot load the encoder"),
    ):
        with pytest.raises(GraphnerError, match=message):
            train_tiny(records, tmp_path, **options)
        assert (tmp_path / "model.safetensors").read_bytes() == weights
    assert train_tiny([sentence("a", (0, 1, "NEW"))], tmp_path, overwrite=True).labels == ["NEW"]


def test_the_best_epoch_is_kept(train_tiny, tmp_path, monkeypatch):
    by_epoch = []

    def scripted(self, records):
        by_epoch.append(self.scorer.ensemble.main.biaffine.weight.detach().clone())
        f1 = [0.2, 0.9, 0.5][len(by_epoch) - 1]
        return Decision(), dict.fromkeys(("precision", "recall", "f1", "support"), f1)

    monkeypatch.setattr(selection.Selection, "_tuned", scripted)
    ner = train_tiny(sample()[:12], tmp_path, epochs=3)
    assert [torch.equal(ner.model.biaffine.weight, weight) for weight in by_epoch] == [False, True, False]
    log = EventAccumulator(str(tmp_path / "logs")).Reload()
    assert [event.value for event in log.Scalars("dev/f1")] == pytest.approx([0.2, 0.9, 0.5])


@pytest.mark.parametrize(("copies", "scored"), [(1, [1, 2, 3, 4, 5]), (3, [1, 2, 5]), (9, [1, 5])])
def test_large_dev_data_is_scored_seldom_but_at_both_ends(train_tiny, tmp_path, capsys, copies, scored):
    records = sample()[:3]
    train_tiny(records, tmp_path, records * copies, epochs=5)
    assert re.findall(r"Epoch (\d)/5: .*dev F1", capsys.readouterr().err) == [*map(str, scored)]


def test_unreachable_entities_are_reported_with_cause_and_place(train_tiny, tmp_path, capsys):
    train = [sentence("a b c d", (0, 1, "X"), (0, 4, "X"), origin="train.jsonl:7")]
    dev = [sentence("a b c", (0, 1, "Y"), origin="dev.jsonl:2"), sentence("a b c", (0, 2, "X"), (1, 3, "X"))]
    train_tiny(train, tmp_path, dev, settings={"max_width": 3, "overlap": "nested"})
    report = capsys.readouterr().err
    assert (
        "train: 1 entity longer than max_width, 3 tokens. The first is 'a b c d' at train.jsonl:7" in report
    )
    assert "dev: 1 entity with a label" in report
    assert "dev: 1 entity crossing another" in report


@pytest.mark.parametrize(
    ("second", "overlap"), [((2, 4), "flat"), ((0, 2), "flat"), ((1, 2), "nested"), ((1, 3), "any")]
)
def test_the_overlap_follows_the_corpus_and_is_printed(train_tiny, tmp_path, capsys, second, overlap):
    train = [sentence("a b c d", (0, 2, "X"), (*second, "Y")), sentence("a b", (0, 1, "X"))]
    ner = train_tiny(train, tmp_path, train)
    assert f"The model's overlap is {overlap}:" in capsys.readouterr().err
    assert overlap_of(ner.predict(list("abcdabcd"), threshold=0.001)) == overlap
    for chosen in ("flat", "nested", "any"):
        assert overlap_of(ner.predict(list("abcdabcd"), threshold=0.001, overlap=chosen)) == chosen


def overlap_of(entities):
    spans = [entity.span for entity in entities]
    if count_crossing(spans):
        return "any"
    return "nested" if count_sharing((span,) for span in spans) else "flat"


def test_one_stray_pair_leaves_a_flat_corpus_flat(train_tiny, tmp_path, capsys):
    flat = sentence("a b c d", *((start, start + 1, "X") for start in range(4)))
    train = [*[flat] * 60, sentence("a b c d", (0, 2, "X"), (1, 3, "X"), origin="train.jsonl:61")]
    ner = train_tiny(train, tmp_path, [flat])
    assert (
        "1 entity overlapping another, which too few do. The first is 'b c' at train"
        in capsys.readouterr().err
    )
    assert overlap_of(ner.predict(list("abcdabcd"), threshold=0.001)) == "flat"


def test_repeated_train_and_dev_are_all_read(run, encoder, tmp_path):
    for name in "abcd":
        write([sentence(f"{name} x", (0, 1, name.upper()))], tmp_path / name, format="native")
    with (tmp_path / "b").open("a") as stream:
        stream.write('{"tokens": 3}\n')
    data = [
        "--train",
        tmp_path / "a",
        "--train",
        tmp_path / "b",
        "--dev",
        tmp_path / "c",
        "--dev",
        tmp_path / "d",
    ]
    options = ["--encoder", encoder, "--epochs", 1, "--set", "min_f1=0", "--out", tmp_path / "m"]
    assert "--skip-bad" in run("train", *data, *options).stderr
    assert "dev: 2 entities with a label" in run("train", *data, *options, "--skip-bad").stderr
    assert graphner.load(tmp_path / "m").labels == ["A", "B"]


def test_a_run_never_writes_into_its_corpus_or_its_encoder(train_tiny, encoder, tmp_path):
    write(sample()[:3], tmp_path / "corpus/a.jsonl")
    own = shutil.copytree(encoder, tmp_path / "encoder")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for out in (tmp_path / "corpus", tmp_path / "corpus/model", own):
        with pytest.raises(GraphnerError, match="input"):
            train_tiny(tmp_path / "corpus", out, encoder=own, overwrite=True)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before


def test_train_reads_the_text_column_that_is_named(run, encoder, tmp_path):
    entity = {"start_char": 0, "end_char": 5, "label": "CITY"}
    (tmp_path / "in.jsonl").write_text(json.dumps({"body": "Porto won", "entities": [entity]}))
    options = ["--encoder", encoder, "--epochs", 1, "--set", "min_f1=0", "--out", tmp_path / "m"]
    assert run("train", "--train", tmp_path / "in.jsonl", "--text-column", "body", *options).returncode == 0
    assert graphner.load(tmp_path / "m").labels == ["CITY"]


def test_train_takes_paths_records_and_dicts_and_nothing_else(train_tiny, tmp_path):
    records = sample()[:4]
    write(records, tmp_path / "in.jsonl")
    forms = {"records": records, "dicts": [each.to_dict() for each in records], "path": tmp_path / "in.jsonl"}
    for name, form in forms.items():
        train_tiny(form, tmp_path / name, form)
    assert same_weights(tmp_path / "records", tmp_path / "dicts")
    assert same_weights(tmp_path / "records", tmp_path / "path")
    for wrong in (None, 3, [("text", [])]):
        with pytest.raises(GraphnerError):
            train_tiny(wrong, tmp_path / "wrong")


def test_dev_records_that_are_also_in_train_are_counted(train_tiny, tmp_path, capsys):
    train_tiny(sample()[:4], tmp_path, sample()[2:7])
    assert "2 of the 5 dev records are also in the training data" in capsys.readouterr().err


def test_training_and_loading_leave_the_callers_random_state_alone(train_tiny, tmp_path):
    before = torch.get_rng_state()
    train_tiny(sample()[:3], tmp_path, seed=5)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_gpu_has_a_batch_size_of_its_own_which_a_resumed_run_keeps(train_tiny, tmp_path, monkeypatch):
    on_cpu, on_gpu = (with_batch_size(graphner.Config(), torch.device(name)) for name in ("cpu", "cuda"))
    schedules = [Schedule([30] * 15_000, [25] * 15_000, config) for config in (on_cpu, on_gpu)]
    assert [(each.budget, each.epochs) for each in schedules] == [(900, 4), (2700, 7)]
    with monkeypatch.context() as patch:
        patch.setattr(
            "graphner.training.run.with_batch_size", lambda each, _: replace(each, batch_pieces=2700)
        )
        train_tiny(sample()[:3], tmp_path)
    assert train_tiny(sample()[:3], tmp_path, epochs=2, resume=True).model.config.batch_pieces == 2700


def test_crossing_spans_and_two_labels_on_a_span_are_learnt(train_tiny, tmp_path):
    record = sentence("the bank of the river", (0, 3, "A"), (2, 5, "B"), (1, 2, "C"), (1, 2, "D"))
    found = train_tiny([record] * 30, tmp_path, epochs=25).predict(record.tokens)
    assert triples(found) == triples(record.entities)
    assert [(e.depth, e.parent) for e in found if e.label in "CD"] == [(1, 0), (1, 0)]


@both_models
def test_training_in_bf16_ends_near_where_fp32_does(train_tiny, encoder, tmp_path, model):
    records, settings = sample()[:8], {"model": model, "dropout": 0, "embedding_dropout": 0, "lr": 1e-3}
    moved = []
    for precision in ("bf16", "fp32"):
        ner = train_tiny(records, tmp_path / precision, records, settings=settings | {"precision": precision})
        moved.append(ner.model.biaffine.weight - untrained(encoder, settings, records).model.biaffine.weight)
    assert 0 < (moved[0] - moved[1]).norm() < 0.2 * moved[1].norm()


@both_models
@pytest.mark.cuda
def test_a_model_trained_on_a_gpu_predicts_on_a_cpu(train_tiny, tmp_path, model):
    records = sample()[:40]
    train_tiny(
        records, tmp_path, records, model=model, epochs=20, device="cuda", settings={"precision": "auto"}
    )
    assert graphner.load(tmp_path, device="cpu").evaluate(records)["f1"] > 0.8


@both_models
@pytest.mark.cuda
@pytest.mark.parametrize("device", ["cuda", "cpu"])
def test_a_run_that_stopped_on_a_gpu_resumes_on_either(train_tiny, tmp_path, monkeypatch, model, device):
    records, options = sample()[:40], {"model": model, "epochs": 20}
    end_epoch = loop.Trainer._end_epoch

    def stop_halfway(self, epoch, *rest):
        end_epoch(self, epoch, *rest)
        if epoch == 10:
            raise KeyboardInterrupt

    monkeypatch.setattr(loop.Trainer, "_end_epoch", stop_halfway)
    with pytest.raises(KeyboardInterrupt):
        train_tiny(records, tmp_path, records, device="cuda", **options)
    resumed = train_tiny(records, tmp_path, records, device=device, resume=True, **options)
    assert (resumed.scorer.ensemble.device.type, resumed.evaluate(records)["f1"] > 0.8) == (device, True)
