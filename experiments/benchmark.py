"""Times every interface, with the bare encoder and the peers in the same run.

    python experiments/benchmark.py DATA genia=runs/triaffine genia=runs/mhgat gum=runs/gum --fast runs/fast

Each CORPUS=MODEL times that model on DATA/CORPUS/test.jsonl, which must be tokenised. The first is timed
in every other way too. A GPU times only the models themselves. docs/speed.md describes the method.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import machine
import torch
from results import RESULTS
from speed import commands, jobs, peers
from speed.exported import Exports
from speed.race import race
from speed.server import measure_server

import graphner
from graphner import Sentence
from graphner.data.files import text_output
from graphner.inference.recognizer import Recognizer
from graphner.nn import hardware

Sections = Iterator[tuple[str, dict]]

_SHORT, _LONG = 40, 400
_GPU_BATCH = 384  # sentences, which is about as many pieces as graphner takes at once
_LONG_TEXT = 10  # times the test split, which for GENIA is three million characters


class Corpus:
    """A test split with its models, which share one encoder."""

    def __init__(self, name: str, folders: list[Path], options: argparse.Namespace) -> None:
        self.name, self.folder, self.options = name, folders[0], options
        self.models = {
            _name(model): model for model in (graphner.load(f, device=options.device) for f in folders)
        }
        self.first = next(iter(self.models.values()))
        self.whole = graphner.read(options.data / name / "test.jsonl")
        self.sentences = _spread(self.whole, options.sentences)
        self.device = self.first.scorer.ensemble.device
        parsers = [model.scorer.graphs.parser for model in self.models.values()]
        self.parser = next((each.parser for each in parsers if each), None)
        if self.parser:
            self.sentences = list(self.parser.pipe(self.sentences))
        self.bare = peers.BareEncoder(self.first.model.config.encoder, self.device)
        self.race = partial(race, passes=options.passes)
        self.exports = self._exports(self.folder, name)

    def _exports(self, folder: Path, name: str) -> Exports:
        options = self.options
        precisions = options.export if self.device.type == "cpu" else []
        return Exports(folder, options.exports / name, options.threads, precisions)

    def _with_exports(self) -> dict[str, Recognizer]:
        return self.models | _named(_name(self.first), self.exports)

    def predicting(self, *, every_interface: bool) -> Sections:
        sentences, first = self.sentences, _name(self.first)
        contest = self.bare.jobs(sentences, batch_size=32 if self.device.type == "cpu" else _GPU_BATCH)
        contest |= {name: jobs.predicting(model, sentences) for name, model in self._with_exports().items()}
        if every_interface:
            int8 = graphner.load(self.folder, device="cpu", precision="int8")
            ways = {"in int8": jobs.predicting(int8, sentences)}
            ways |= jobs.other_interfaces(self.folder, self.first, sentences)
            contest |= {f"{first}, {way}": job for way, job in ways.items()}
            if "int8" in self.exports.models:
                contest[f"{first}, exported in int8, from raw text"] = jobs.predicting(
                    self.exports.models["int8"], _as_texts(sentences)
                )
            if self.parser:
                contest["parse"] = jobs.parsing(self.parser, sentences)
        yield f"predict {self.name}", self.race(contest, len(sentences))

    def one_call(self) -> Sections:
        few = _spread(self.sentences, len(self.sentences) // 10)
        contest = self.bare.jobs(few, batch_size=1)
        for name, model in self._with_exports().items():
            contest[name] = jobs.predicting(model, few, partial(map, model.predict))
        yield "one call", self.race(contest, len(few))

    def lengths(self) -> Sections:
        words = [token for sentence in self.whole for token in sentence.tokens]
        words = words[: _LONG * max(len(self.sentences) // 50, 1)]
        contest = {
            f"{name}, {length} words": jobs.in_sentences_of(length, model, words)
            for name, model in self.models.items()
            for length in (_SHORT, _LONG)
        }
        yield "lengths", self.race(contest, len(words))

    def against_spancat(self) -> Sections:
        options, texts = self.options, _as_texts(self.whole)
        train = graphner.read(options.data / self.name / "train.jsonl")[:240]
        contest = peers.spancat_jobs(train, self.whole, options.threads)
        exports = self._exports(options.fast, "fast")
        for name, model in (
            {"fast": graphner.load(options.fast, device="cpu")} | _named("fast", exports)
        ).items():
            contest[name] = jobs.predicting(model, self.whole)
        if "int8" in exports.models:
            small = exports.models["int8"]
            contest["fast, exported in int8, from raw text"] = jobs.predicting(small, texts)
            long_text = jobs.predicting(small, [" ".join(texts * _LONG_TEXT)])
            contest["fast, exported in int8, one long text"] = jobs.on_average(long_text, _LONG_TEXT)
        yield "spancat", self.race(contest, len(self.whole))

    def against_continuous(self) -> Sections:
        continuous = graphner.load(self.options.continuous, device=self.options.device)
        contest = {
            "discontinuous=false": jobs.predicting(continuous, self.sentences),
            "with discontinuous entities": jobs.predicting(self.first, self.sentences),
        }
        yield "discontinuous", self.race(contest, len(self.sentences))

    def against_gliner(self) -> Sections:
        few = _spread(self.sentences, len(self.sentences) // 4)
        encoder, labels = self.first.model.config.encoder, self.first.labels
        with peers.gliner_job(self.options.gliner, encoder, labels, few) as job:
            contest = self.bare.jobs(few) | {
                _name(self.first): jobs.predicting(self.first, few),
                "GLiNER": job,
            }
            yield "gliner", self.race(contest, len(few))

    def quality_of_exports(self) -> Sections:
        rows = self.exports.quality(_name(self.first), self.whole)
        if self.options.fast:
            rows |= self._exports(self.options.fast, "fast").quality("fast", self.whole)
        yield "exports", rows

    def serving(self) -> Sections:
        """The server has the quickest model, where its own cost counts for most."""
        options, texts = self.options, _as_texts(self.whole)
        exports = self._exports(options.fast, "fast")
        piped = self.race({"pipe": jobs.predicting(exports.models["int8"], texts)}, len(texts))["pipe"]
        served = measure_server(exports.folders["int8"], texts, options.threads, requests=options.requests)
        yield "server", served | {"pipe": piped}

    def files(self) -> Sections:
        with tempfile.TemporaryDirectory() as scratch:
            yield "files", self.race(jobs.without_a_model(self.whole, Path(scratch)), len(self.whole))

    def whole_commands(self) -> Sections:
        options = self.options
        exported = {_name(self.first): self.exports.folders.get("int8")}
        if options.fast:
            exported["fast"] = self._exports(options.fast, "fast").folders.get("int8")
        with tempfile.TemporaryDirectory() as scratch:
            model, small = (
                options.fast or self.folder,
                {name: each for name, each in exported.items() if each},
            )
            yield "commands", commands.all_commands(model, small, self.whole, Path(scratch), options.threads)

    def training(self) -> Sections:
        sentences = _spread(self.sentences, len(self.sentences) // 2)
        contest = self.bare.jobs(sentences, train=True)
        contest |= {name: jobs.training(model, sentences) for name, model in self.models.items()}
        yield "train", self.race(contest, len(sentences))


def _name(recognizer: Recognizer) -> str:
    return recognizer.model.config.model


def _named(name: str, exports: Exports) -> dict[str, Recognizer]:
    return {f"{name}, exported in {precision}": model for precision, model in exports.models.items()}


def _as_texts(sentences: list[Sentence]) -> list[str]:
    return [sentence.whole_surface for sentence in sentences]


def _spread(sentences: list[Sentence], count: int) -> list[Sentence]:
    """Evenly spaced ones, so that they are like the whole."""
    count = min(max(count, 1), len(sentences))
    return [sentences[index * len(sentences) // count] for index in range(count)]


def sections(options: argparse.Namespace) -> Sections:
    folders: dict[str, list[Path]] = {}
    for name, _, folder in (pair.partition("=") for pair in options.models):
        folders.setdefault(name, []).append(Path(folder))
    corpora = (Corpus(name, each, options) for name, each in folders.items())
    first = next(corpora)
    if options.only_spancat:
        yield from first.against_spancat()
        return
    if options.continuous:
        yield from first.against_continuous()
        return
    on_cpu = first.device.type == "cpu"
    yield from first.predicting(every_interface=on_cpu)
    yield from first.one_call()
    for corpus in corpora:
        yield from corpus.predicting(every_interface=False)
    if on_cpu:
        yield from first.lengths()
        if options.fast:
            yield from first.against_spancat()
        if options.gliner:
            yield from first.against_gliner()
        if options.quality:
            yield from first.quality_of_exports()
        if options.fast and options.requests and "int8" in options.export:
            yield from first.serving()
        yield from first.files()
        if not options.no_commands:
            yield from first.whole_commands()
    yield from first.training()


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds each corpus's folder")
    add("models", nargs="+", metavar="CORPUS=MODEL")
    add("--fast", type=Path, help="a model of the fast preset for the first corpus, to race spancat")
    add("--gliner", type=Path, metavar="PYTHON", help="the interpreter of an environment that has gliner")
    add("--export", nargs="*", choices=("fp32", "int8"), default=["fp32", "int8"], help="the exports to time")
    add("--exports", type=Path, help="keep the exports in this folder, and use those that are there")
    add("--quality", action="store_true", help="also compare the exports' entities with the trained models'")
    add("--sentences", type=int, default=600, help="of each corpus, for the races of the full-size models")
    add("--requests", type=int, default=20_000, help="to the server")
    add("--passes", type=int, default=2)
    add("--no-commands", action="store_true", help="skip the commands that run in new processes")
    add("--only-spancat", action="store_true", help="run that race alone, and keep the other results")
    add("--continuous", type=Path, metavar="MODEL", help="race only this, which has discontinuous=false")
    add("--threads", type=int, default=torch.get_num_threads())
    add("--device", default="auto")
    add(
        "--out",
        type=Path,
        help="default: a file for this device and thread count in experiments/results/speed",
    )
    return parser.parse_args()


def main() -> None:
    options = _arguments()
    torch.set_num_threads(options.threads)
    os.environ["RAYON_NUM_THREADS"] = str(options.threads)
    hardware.limit_kernel_caches()
    device = hardware.choose_device(options.device)
    out = options.out or RESULTS / f"speed/{device.type}-{options.threads}.json"
    result: dict = {"commit": machine.commit(), "hardware": machine.describe(device)}
    is_partial = options.only_spancat or options.continuous
    kept = json.loads(out.read_bytes())["sections"] if is_partial and out.exists() else {}
    with tempfile.TemporaryDirectory() as scratch:
        options.exports = options.exports or Path(scratch)
        result["sections"] = kept | dict(sections(options))
    with text_output(out) as stream:
        stream.write(json.dumps(result, indent=1) + "\n")


if __name__ == "__main__":
    main()
