"""Training on gold data, from a pretrained encoder or from a trained model."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from graphner.config import Config
from graphner.console import say
from graphner.corpus import Corpus, protect
from graphner.corpus.label_map import LabelMap, Labels
from graphner.corpus.pools import paths_in
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.inference.probabilities import Beliefs
from graphner.inference.recognizer import Recognizer
from graphner.training.checkpoint import RunRecord, fingerprint_in_run
from graphner.training.continued_model import (
    check_same_architecture,
    continued_model,
    continued_schema,
    knows_all,
    starting_config,
)
from graphner.training.coverage import labels_in, missing_labels
from graphner.training.examples import Example
from graphner.training.labelled_graphs import LabelledGraphs
from graphner.training.lessons import Lesson, LessonMaker
from graphner.training.loop import Trainer
from graphner.training.new_model import NewModel, describe, in_training, new_model, schema_for
from graphner.training.optimizer import Optimizer
from graphner.training.run import Run, running, with_flags
from graphner.training.schedule import Schedule, epochs_between_scores, pace_of_continuing
from graphner.training.selection import Selection
from graphner.training.splits import GoldReader, with_dev
from graphner.training.step import TrainingStep
from graphner.training.teachers import Model, Teacher, allowed_overlaps, check_apart
from graphner.training.tuning import choices_for


def train(
    train: Corpus,
    dev: Corpus | None = None,
    *,
    out: str | Path,
    init: Model | None = None,
    drop_old_labels: bool = False,
    labels: Labels = None,
    model: str | None = None,
    encoder: str | Path | None = None,
    parser: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    config: Config | str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    format: str | None = None,
    text_column: str | None = None,
    span_groups: Sequence[str] | None = None,
    skip_bad: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
) -> Recognizer:
    """Trains a model, keeps the epoch that scores best on `dev` in the folder `out`, and returns it.

    `train` and `dev` are paths, records or native dicts. Without `dev`, whole documents are held out of
    `train`. `config` is a preset's name, a YAML file or a Config; `settings` override it, and the named
    arguments override those. `labels` keeps, drops and renames labels.

    `init` is a trained model to start from. It teaches the labels that `train` never marks, unless
    `drop_old_labels`.
    """
    overrides = with_flags(settings, model=model, encoder=encoder, parser=parser, epochs=epochs, seed=seed)
    label_map = LabelMap.of(labels)
    if init is None and drop_old_labels:
        raise GraphnerError("--drop-old-labels goes with --init.")
    check_apart(Path(out), [] if init is None else [init])
    protect(Path(out), *paths_in(train), *paths_in(dev))
    with running(Path(out), device, resume=resume, overwrite=overwrite) as run:
        old = None if init is None else Teacher(init, label_map, str(run.device))
        teacher = None if drop_old_labels else old
        chosen = run.chosen_config(starting_config(old) if old else Config(), config, overrides)
        if old:
            check_same_architecture(chosen, old)
        reader = GoldReader(
            format, skip_bad, label_map, teacher.labels if teacher else (), text_column, span_groups
        )
        records = reader.training(train)
        given_dev = None if dev is None else reader.dev(dev, records)
        records, dev_records = with_dev(records, given_dev, chosen, run.holdout_version)

        start = f"{old.fingerprint()} {drop_old_labels}" if old else None
        data = fingerprint_in_run(run.earlier, records, dev_records)
        record = run.checked_record(run.completed(chosen, records), data, start)
        trainer = _trainer(run, record, records, dev_records, old, teacher)
        del old, teacher
        with run.started(record):
            run.train(trainer)
        del trainer
        return run.result()


def _trainer(
    run: Run,
    record: RunRecord,
    train: list[Record],
    dev: list[Record],
    old: Teacher | None,
    teacher: Teacher | None,
) -> Trainer:
    """`old` is the model to start from. It is also the `teacher`, if its labels are kept."""
    config = record.config
    schema = (
        continued_schema(config, old, train, keep_labels=teacher is not None)
        if old
        else schema_for(config, train)
    )
    overlaps = allowed_overlaps(config, schema, [teacher] if teacher else [], train, dev)
    describe(schema, overlaps[0], train, dev)
    model = (
        continued_model(config, old, schema, train)
        if old
        else new_model(config, record.companion, schema, train)
    )

    scorer, schema = run.scorer(model), model.manifest.schema
    graphs = LabelledGraphs(scorer.graphs, _with_gaps(model, train, teacher), schema)
    is_refresher = old is not None and knows_all(old, schema)
    schedule = Schedule(graphs.pieces, graphs.words, config, is_refresher=is_refresher)
    words, earlier_words = sum(graphs.words), teacher.manifest.trained_words if teacher else 0
    pace = pace_of_continuing(words, earlier_words) if teacher else 1.0
    optimizer = Optimizer(model.ensemble, graphs.piece_ids, schedule.steps, pace=pace)
    step = TrainingStep(optimizer, run.processes, scorer.precision)
    manifest = replace(
        model.manifest,
        config=replace(config, epochs=schedule.epochs),
        trained_words=max(words, earlier_words),
    )
    choices = choices_for(manifest, overlaps, train, teacher.manifest.decision if teacher else None)
    selection = Selection(manifest, scorer, choices, train, dev, run.out)
    return Trainer(graphs, schedule, step, selection, run.out, score_every=epochs_between_scores(train, dev))


def _with_gaps(
    model: NewModel, train: Sequence[Record], teacher: Teacher | None
) -> Sequence[Example] | Sequence[Lesson]:
    """The model's examples, as lessons if any record lacks a label."""
    labels = model.manifest.schema.labels
    partial = sum(bool(missing_labels(record, labels)) for record in train)
    if not partial:
        return model.examples
    maker = LessonMaker(in_training(model.manifest.schema, train), teacher.labels if teacher else ())
    say(f"{partial} records are complete for only some labels. An unmarked span there may have another.")
    beliefs: Iterator[Beliefs] = iter(())
    if teacher:
        if unmarked := sorted(teacher.labels - labels_in(train)):
            say(f"The old model teaches {', '.join(unmarked)}. --drop-old-labels would drop them.")
        beliefs = chain.from_iterable(teacher.read(filter(maker.needs_teacher, train)))
    return maker.of_gold(train, model.examples, beliefs)
