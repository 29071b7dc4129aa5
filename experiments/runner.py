"""The command that every dataset's script is: runs a study's variants and seeds, and prints their table.

A run that has a result file is skipped, and one that was cut short goes on from its checkpoint.
"""

import argparse
import multiprocessing
import os
import re
import sys
import zlib
from collections.abc import Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tables
from one_run import Run, perform
from results import RESULTS, Setup
from studies import STUDIES, THREE_SEEDS, VARIANTS, Settings, needs_model_alone

from graphner import Config, GraphnerError
from graphner.config import parse_assignments

_PRESETS = {"cpu": None, "fast": "fast", "accurate": "accurate", "paper": "paper"}


def _arguments(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, help="the folder that the dataset's preprocessing script wrote")
    add(
        "--config", choices=_PRESETS, default="cpu", help="default: cpu, which is graphner's default settings"
    )
    add("--study", choices=STUDIES, default="main", help="default: main, which is both models")
    add("--model", choices=("triaffine", "mhgat"), help="only the study's variants of this model")
    add("--variants", nargs="+", choices=VARIANTS, metavar="NAME", help="only these variants")
    add("--seeds", nargs="+", type=int, help="default: 0 1 2 for the chief variants, and 0 for the rest")
    add("--score-on", choices=("test", "dev", "held-out"), default="test", help="tune on the last two only")
    add("--records", type=int, help="train on the first records only")
    add("--with-dev", action="store_true", help="train on the dev split too, and keep the last epoch")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for every run")
    add("--tag", help="keeps these results apart, for instance those of other parses")
    add("--jobs", type=int, default=1, help="runs at once, which share the threads")
    add("--threads", type=int, default=os.cpu_count(), help="in all")
    add("--device", default="auto")
    add("--results", type=Path, default=RESULTS, help="the folder for the result files")
    add("--runs", type=Path, default=Path("runs"), help="the folder for the models")
    options = parser.parse_args()
    if options.with_dev and (options.score_on != "test" or options.records):
        parser.error("--with-dev is for a final run, on all the records and scored on test")
    return options


def _setup_name(options: argparse.Namespace) -> str:
    """Everything that makes two runs of one variant unlike, apart from the seed."""
    parts = [options.config, options.tag, options.score_on != "test" and options.score_on, options.records]
    parts.append(options.with_dev and "with-dev")
    name = re.sub(r"[^\w.,=+-]", "_", ",".join(map(str, filter(None, [*parts, *sorted(options.set)]))))
    return name if len(name) <= 100 else f"{name[:90]}-{zlib.crc32(name.encode()):08x}"


def _runs(options: argparse.Namespace, setup: Setup, configs: Mapping[str, Settings]) -> Iterator[Run]:
    for variant in options.variants or STUDIES[options.study]:
        config = Config().updated(VARIANTS[variant])
        if options.model not in (None, config.model):
            continue
        if preset := _PRESETS[options.config]:
            config = config.updated_from(preset)
        for name in ("all", options.config, f"{options.config}.{config.model}"):
            config = config.updated(configs.get(name, {}))
        config = config.updated(parse_assignments(options.set)).updated(VARIANTS[variant])
        if options.with_dev:
            config = config.updated({"holdout": 0})
        for seed in options.seeds or range(3 if variant in THREE_SEEDS else 1):
            yield Run(
                data=options.data,
                score_on=options.score_on,
                records=options.records,
                with_dev=options.with_dev,
                config=config.updated({"seed": seed}),
                folder=options.runs / setup.name / f"{variant}.{seed}",
                result=setup.file(variant, seed),
                device=options.device,
                threads=max(options.threads // options.jobs, 1),
            )


def main(dataset: str, description: str | None, configs: Mapping[str, Settings]) -> None:
    """`configs` has the dataset's own settings: for "all", for a config, or for a config and a model."""
    options = _arguments(description)
    if needs_model_alone(options.study, options.variants) and options.config in ("cpu", "accurate"):
        options.set = [each for each in options.set if not each.startswith("companion=")] + [
            "companion=false"
        ]
    setup = Setup(f"{dataset}/{_setup_name(options)}", options.results)
    # Each run has a process to itself, so that its peak memory is its own. The server imports torch once.
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["graphner.training"])
    try:
        waiting = [run for run in _runs(options, setup, configs) if not run.result.exists()]
        with ProcessPoolExecutor(options.jobs, context, max_tasks_per_child=1) as pool:
            list(pool.map(perform, waiting))
    except GraphnerError as error:
        sys.exit(f"error: {error}")
    print(tables.comparison(setup, options.study, options.variants))
