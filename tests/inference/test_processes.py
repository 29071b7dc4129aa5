"""Two processes on loopback, under the real launchers."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import partial

import pytest
import torch
from helpers import TINY, sample, sentence
from safetensors.torch import load_file

import graphner

TORCHRUN = ["torch.distributed.run", "--nnodes=1", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
ACCELERATE = ["accelerate.commands.launch", "--multi_gpu", "--num_processes=2", "--main_process_ip=127.0.0.1"]


def launch(launcher, port_flag, *arguments):
    command = [sys.executable, "-m", *launcher, port_flag, "-m", "graphner", *map(str, arguments)]
    environment = os.environ | {
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo" + "0" * (sys.platform == "darwin"),
    }
    return subprocess.run(
        [*command, "--device", "cpu"], env=environment, capture_output=True, text=True, timeout=240
    )


def torchrun(port, *arguments):
    return launch(TORCHRUN, f"--master-port={port}", *arguments)


def accelerate(port, *arguments):
    return launch(ACCELERATE, f"--main_process_port={port}", *arguments)


@pytest.mark.parametrize(
    ("launcher", "model", "settings"),
    # With no layers, some of the encoder's parameters never get a gradient.
    [(torchrun, "triaffine", {}), (accelerate, "mhgat", {"encoder_layers": 0})],
)
def test_two_processes_train_the_model_that_one_does(
    run, encoder, tmp_path, free_port, launcher, model, settings
):
    """The long sentence is a batch by itself, so one process has no part in that step."""
    long = replace(sentence("of " * 200, (0, 2, "ORG")), heads=[-1, *range(199)])
    graphner.write([*sample()[:25], long], tmp_path / "train.jsonl")
    (tmp_path / "tiny.yaml").write_text(
        str(TINY | {"embedding_dropout": 0, "dropout": 0, "lr": 1e-3} | settings)
    )
    options = [
        "train",
        "--train",
        tmp_path / "train.jsonl",
        "--dev",
        tmp_path / "train.jsonl",
        "--model",
        model,
    ]
    options += ["--encoder", encoder, "--epochs", 1, "--config", tmp_path / "tiny.yaml"]
    check_same_run(run, partial(launcher, free_port), options, tmp_path)


def test_two_processes_distil_the_student_that_one_does(run, model_folder, encoder, tmp_path, free_port):
    """The gold has fragments, and in some steps a process has no span that could hold any."""
    broken = sentence("of the old Porto")
    gold = [broken.with_entities([broken.entity_at(((0, 1), (3, 4)), "ORG")])] * 5
    graphner.write([*sample()[:8], *gold], tmp_path / "gold.jsonl")
    graphner.write([*sample()[8:25], *[sentence(f"on {day}") for day in range(9)]], tmp_path / "text.jsonl")
    (tmp_path / "tiny.yaml").write_text(str(TINY | {"embedding_dropout": 0, "dropout": 0, "lr": 1e-3}))
    options = ["distill", model_folder(), "--text", tmp_path / "text.jsonl", "--noise", 0]
    options += ["--train", tmp_path / "gold.jsonl", "--dev", tmp_path / "gold.jsonl"]
    options += ["--encoder", encoder, "--epochs", 1, "--config", tmp_path / "tiny.yaml"]
    check_same_run(run, partial(torchrun, free_port), options, tmp_path)
    assert graphner.load(tmp_path / "two").manifest.schema.max_envelope


def check_same_run(run, launcher, options, tmp_path):
    alone = run(*options, "--out", tmp_path / "one", "--device", "cpu")
    together = launcher(*options, "--out", tmp_path / "two")
    assert together.returncode == 0, together.stderr
    epochs = [
        [line for line in done.stderr.splitlines() if line.startswith("Epoch")] for done in (alone, together)
    ]
    assert epochs[0] == epochs[1] != []
    first, second = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    # Where a gradient is zero but for rounding, Adam steps in the direction of the rounding.
    differences = torch.cat([(first[name] - second[name]).flatten() for name in first]).abs()
    assert differences.quantile(0.95) < 2e-4  # a weight moves by about 1e-2 in all


def test_shared_prediction_loses_and_repeats_no_record(run, model_folder, tmp_path, free_port):
    """There are three shards, so the second round has a process with nothing to do."""
    records = [replace(each, doc_id=number // 7) for number, each in enumerate(sample() * 9)]
    graphner.write([*records, sentence("")], tmp_path / "in.jsonl")
    command = ["predict", model_folder(), tmp_path / "in.jsonl", "--precision", "fp32"]
    outputs = run(*command, "--device", "cpu").stdout, torchrun(free_port, *command).stdout
    alone, together = ([json.loads(line) for line in output.splitlines()] for output in outputs)
    for entity in (entity for record in alone for entity in record["entities"]):
        entity["score"] = pytest.approx(entity["score"], abs=1e-3)
    assert together == alone
    assert len(together) == len(records) + 1


def test_bad_input_stops_every_process_with_one_message(model_folder, tmp_path, free_port):
    graphner.write(sample() * 9, tmp_path / "in.jsonl")
    with (tmp_path / "in.jsonl").open("a") as stream:
        stream.write("{broken\n")
    done = torchrun(
        free_port, "predict", model_folder(), tmp_path / "in.jsonl", "--out", tmp_path / "out.jsonl"
    )
    assert done.returncode == 1
    assert done.stderr.count(f"error: {tmp_path / 'in.jsonl'}:{9 * len(sample()) + 1}:") == 1
    assert "[rank1]" not in done.stderr
    assert not (tmp_path / "out.jsonl").exists()
