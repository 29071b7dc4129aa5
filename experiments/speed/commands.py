"""Whole commands, each in a new process: start-up, and memory against the size of the input."""

import os
import subprocess
import sys
import time
from pathlib import Path

import machine

import graphner
from graphner import Sentence, Text

# A new process inherits its parent's peak memory, so a small one stands between.
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(*arguments: object, threads: int) -> dict[str, float]:
    command = [sys.executable, "-Sc", _MEASURE, sys.executable, *map(str, arguments)]
    environment = os.environ | {"OMP_NUM_THREADS": str(threads)}
    start = time.perf_counter()
    finished = subprocess.run(command, env=environment, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "gigabytes": machine.gigabytes(int(finished.stdout)),
    }


def all_commands(model: Path, sentences: list[Sentence], scratch: Path, threads: int) -> dict[str, dict]:
    text = " ".join(sentence.whole_surface for sentence in sentences)
    inputs = {"1 sentence": sentences[:1]}
    for times in (1, 10):
        inputs[f"{times * len(sentences):,} sentences"] = sentences * times
        inputs[f"one text of {times * len(text):,} characters"] = [Text(text * times)]
    files = {name: scratch / f"{number}.jsonl" for number, name in enumerate(inputs)}
    for name, records in inputs.items():
        graphner.write(records, files[name])
    program, small = ("-m", "graphner"), files["1 sentence"]
    commands = {
        "import graphner": ("-c", "import graphner"),
        "--help": (*program, "--help"),
        "stats": (*program, "stats", small),
        "convert": (*program, "convert", small, scratch / "converted.conll"),
        "score": (*program, "score", small, small),
        "import torch, PyG and transformers": ("-c", "import torch_geometric, transformers.modeling_utils"),
        **{f"predict, {name}": (*program, "predict", model, file) for name, file in files.items()},
    }
    for times in (1, 10):
        name = f"{times * len(sentences):,} sentences"
        data = (
            "--train",
            files[name],
            "--dev",
            files[f"{len(sentences):,} sentences"],
            "--out",
            scratch / name,
        )
        commands[f"train, {name}"] = (*program, "train", *data, "--config", "fast", "--epochs", 1)
    return {name: measure(*arguments, threads=threads) for name, arguments in commands.items()}
