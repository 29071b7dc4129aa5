"""The command line. Commands import torch only if they need it."""

import json
import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import graphner
from graphner import console, corpus
from graphner.config import parse_assignments
from graphner.corpus import native
from graphner.errors import GraphnerError
from graphner.files import STANDARD_STREAM
from graphner.stats import corpus_stats

app = typer.Typer(
    help="Nested named-entity recognition.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ModelFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A trained model's folder.")]
GoldFile = Annotated[Path, typer.Argument(metavar="GOLD", help="Records with the right entities.")]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Precision = Annotated[str, typer.Option(help="auto, fp32, bf16 or int8.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")]
Model = Annotated[str | None, typer.Option(help="triaffine (the default) or mhgat.")]
Pipeline = Annotated[str | None, typer.Option(help="A spaCy pipeline. Default: en_core_web_sm.")]
RareIn = Annotated[
    Path | None, typer.Option("--train", help="Count mentions here, not in GOLD, to tell which are rare.")
]


@app.command()
def demo(
    model: Model = None,
    out: Annotated[Path | None, typer.Option(help="Keep the trained model in this folder.")] = None,
    device: Device = "auto",
) -> None:
    """Train on the bundled sample and tag sentences that the model has not seen."""
    from graphner.demo import run_demo

    run_demo(model=model, out=out, device=device)


@app.command()
def train(
    train: Annotated[Path, typer.Option(help="The training corpus: a file or a folder.")],
    out: Annotated[Path, typer.Option(help="The folder for the model.")],
    dev: Annotated[
        Path | None, typer.Option(help="Chooses the best epoch. Default: held out of train.")
    ] = None,
    model: Model = None,
    encoder: Annotated[str | None, typer.Option(help="A Hugging Face model's name or folder.")] = None,
    parser: Pipeline = None,
    epochs: Annotated[int | None, typer.Option(help="Default: 4, or more for a small corpus.")] = None,
    seed: Annotated[int | None, typer.Option(help="Default: 0.")] = None,
    config: Annotated[str | None, typer.Option(help="A preset (fast, paper) or a YAML file.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="One setting. Repeat it for more.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue the run in --out.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the model in --out.")] = False,
    device: Device = "auto",
) -> None:
    """Train a model."""
    settings = parse_assignments(assignments or [])
    graphner.train(
        train,
        dev,
        out=out,
        model=model,
        encoder=encoder,
        parser=parser,
        epochs=epochs,
        seed=seed,
        config=config,
        settings=settings,
        resume=resume,
        overwrite=overwrite,
        device=device,
    )
    console.say(f"The model is in {out}.")


@app.command()
def predict(
    folder: ModelFolder,
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Files, folders, or - for stdin.")],
    out: Annotated[
        Path, typer.Option(help="Default: standard output.", show_default=False)
    ] = STANDARD_STREAM,
    lines: Annotated[bool, typer.Option("--lines", help="Read each line as one text.")] = False,
    precision: Precision = "auto",
    device: Device = "auto",
) -> None:
    """Find entities, and write one record for each input record."""
    files = [file for path in inputs for file in corpus.files_of(path)]
    if out.is_file() and any(file.is_file() and out.samefile(file) for file in files):
        raise GraphnerError(f"{out} is also an input, and would be lost. Choose another --out.")
    recognizer = graphner.load(folder, device=device, precision=precision)
    records = (record for file in files for record in corpus.stream(file, lines=lines))
    native.write(recognizer.annotate(records), out)


@app.command()
def evaluate(
    folder: ModelFolder,
    gold: GoldFile,
    as_json: AsJson = False,
    train: RareIn = None,
    precision: Precision = "auto",
    device: Device = "auto",
) -> None:
    """Score a model on gold records."""
    records, seen = corpus.read(gold), corpus.read(train) if train else None
    recognizer = graphner.load(folder, device=device, precision=precision)
    _show(recognizer.evaluate(records, train=seen), as_json, console.print_scores)


@app.command()
def score(
    gold: GoldFile,
    predicted: Annotated[Path, typer.Argument(metavar="PREDICTED", help="The same records, as predicted.")],
    as_json: AsJson = False,
    train: RareIn = None,
) -> None:
    """Score predictions against gold records."""
    seen = corpus.read(train) if train else None
    _show(
        graphner.score(corpus.read(gold), corpus.read(predicted), train=seen), as_json, console.print_scores
    )


@app.command()
def stats(file: Annotated[Path, typer.Argument(metavar="FILE")], as_json: AsJson = False) -> None:
    """Count a corpus's sentences, entities, labels and nesting."""
    _show(corpus_stats(corpus.stream(file)), as_json, console.print_stats)


def _show(result: Mapping[str, Any], as_json: bool, print_table: Callable[[Mapping[str, Any]], None]) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
    else:
        print_table(result)


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="graphner")
    except GraphnerError as error:
        console.say(f"error: {error}")
        sys.exit(1)
    except OSError as error:
        where = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        console.say(f"error: {where}{error.strerror or error}")
        sys.exit(1)
