"""Trains a student on what trained models believe of unlabelled text."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import batched, chain
from numbers import Real
from pathlib import Path
from typing import Any

import torch

from graphner.config import Config
from graphner.console import say
from graphner.corpus import Corpus, protect
from graphner.corpus.label_map import LabelMap, Labels
from graphner.corpus.pools import paths_in, unlabelled_records
from graphner.data.documents import size
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.inference.probabilities import Beliefs
from graphner.inference.recognizer import Recognizer
from graphner.inference.torch_scorer import TorchScorer
from graphner.training.checkpoint import RunRecord, fingerprint
from graphner.training.labelled_graphs import LabelledGraphs
from graphner.training.lessons import LIKELY, Lesson, LessonMaker
from graphner.training.loop import Trainer, progress_bar
from graphner.training.new_model import NewModel, describe, in_training, new_model
from graphner.training.notes import Notes
from graphner.training.optimizer import Optimizer
from graphner.training.run import Run, running, with_flags
from graphner.training.schedule import Schedule
from graphner.training.selection import TRAINING_RECORDS_TRIED, Selection
from graphner.training.splits import GoldReader, with_dev
from graphner.training.spool import Spool
from graphner.training.step import Noise, TrainingStep
from graphner.training.student import student_schema
from graphner.training.teachers import Knowers, Model, Teacher, allowed_overlaps, check_apart
from graphner.training.tuning import choices_for
from graphner.training.unlabelled import UnlabelledText, distinct

_PASSAGES_PARSED_AT_ONCE = 1_000
_MOST_NOISE = 0.9


def distill(
    teachers: Model | Sequence[Model],
    text: Corpus,
    train: Corpus | None = None,
    dev: Corpus | None = None,
    *,
    out: str | Path,
    labels: Labels = None,
    noise: float = 0.0,
    model: str | None = None,
    encoder: str | Path | None = None,
    parser: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    config: Config | str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    gold_format: str | None = None,
    format: str | None = None,
    lines: bool = False,
    text_column: str | None = None,
    skip_bad: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    device: str = "auto",
) -> Recognizer:
    """Trains a student on the teachers' probabilities over `text`, and on the gold of `train`, if given.

    The student is `fast`, unless `config` says otherwise. `noise` is the share of its word pieces that are
    hidden from it in training. `format`, `lines` and `text_column` describe `text`, and `gold_format` the
    gold files. The other arguments are those of `graphner.train`.
    """
    overrides = with_flags(settings, model=model, encoder=encoder, parser=parser, epochs=epochs, seed=seed)
    models: list[Any] = list(teachers) if isinstance(teachers, list | tuple) else [teachers]
    label_map = LabelMap.of(labels)
    _check_arguments(models, noise)
    check_apart(Path(out), models)
    protect(Path(out), *paths_in(text), *paths_in(train), *paths_in(dev))
    with running(Path(out), device, resume=resume, overwrite=overwrite) as run:
        start = Config().updated_from("fast") if config is None else Config()
        chosen = run.chosen_config(start, config, overrides)
        loaded = [Teacher(each, label_map, str(run.device)) for each in models]
        reader = GoldReader(gold_format, skip_bad, label_map, set().union(*(each.labels for each in loaded)))
        gold = [] if train is None else reader.training(train)
        dev_records = None if dev is None else reader.dev(dev, gold)
        if gold:
            gold, dev_records = with_dev(gold, dev_records, chosen, run.holdout_version)
        read = unlabelled_records(
            text, format=format, lines=lines, text_column=text_column, skip_bad=skip_bad
        )
        unlabelled = UnlabelledText(read, run.out)
        with closing(unlabelled.records), closing(Spool[Lesson](run.out)) as lessons:
            course = _Course(run, loaded, unlabelled, gold, dev_records or [], noise)
            del loaded
            course.take(course.checked_record(chosen), lessons)
            del course
        return run.result()


def _check_arguments(models: Sequence[object], noise: float) -> None:
    if not models:
        raise GraphnerError("distilling needs at least one teacher.")
    if not (isinstance(noise, Real) and 0 <= noise <= _MOST_NOISE):
        raise GraphnerError(f"the noise must be a number from 0 to {_MOST_NOISE}, not {noise!r}.")


class _Course:
    """The teachers read first. They are then let go, and the student learns from their notes."""

    def __init__(
        self,
        run: Run,
        teachers: list[Teacher],
        text: UnlabelledText,
        gold: list[Record],
        dev: list[Record],
        noise: float,
    ) -> None:
        self.run, self.teachers, self.text, self.gold, self.dev = run, teachers, text, gold, dev
        self.noise = noise
        self.knowers = Knowers.among(teachers)
        self.notes = [Notes(run.checkpoint.notes_of_teacher(index)) for index in range(len(teachers))]
        # The text may hold the gold's records too, so only one of the two says which words are widespread.
        self.wording = max(text.sample, distinct(gold), key=lambda records: sum(map(size, records)))

    def checked_record(self, config: Config) -> RunRecord:
        data = f"{fingerprint(self.gold, self.dev)} {self.text.fingerprint}"
        teachers = " ".join([*(teacher.fingerprint() for teacher in self.teachers), str(float(self.noise))])
        return self.run.checked_record(self.run.completed(config, self.wording), data, teachers)

    def take(self, record: RunRecord, lessons: Spool[Lesson]) -> None:
        run, config = self.run, record.config
        schema = student_schema(config, self.teachers, self.gold, self.wording)
        overlaps = allowed_overlaps(config, schema, self.teachers, self.gold, self.dev)
        describe(schema, overlaps[0], self.gold, self.dev, unlabelled=len(self.text.records))
        student = new_model(config, record.companion, schema, self.gold, wording=self.wording)
        scorer = run.scorer(student)
        choices = choices_for(student.manifest, overlaps, self.gold, self.teachers[0].manifest.decision)
        on_gold = LessonMaker(in_training(schema, self.gold), self.knowers.continuous)

        with run.started(record):
            self._let_teachers_read(list(filter(on_gold.needs_teacher, self.gold)))
            tried = self._fill(lessons, student, scorer, on_gold)
            graphs = LabelledGraphs(scorer.graphs, lessons, schema, kept=len(student.examples))
            schedule = Schedule(graphs.pieces, graphs.words, config)
            noise = Noise(self.noise, student.tokenizer.unknown_id) if self.noise else None
            piece_ids = torch.cat([graphs.piece_ids, torch.tensor([student.tokenizer.unknown_id])])
            optimizer = Optimizer(student.ensemble, piece_ids, schedule.steps)
            step = TrainingStep(optimizer, run.processes, scorer.precision, noise)
            manifest = replace(
                student.manifest,
                config=replace(config, epochs=schedule.epochs),
                trained_words=sum(graphs.words),
            )
            selection = Selection(manifest, scorer, choices, self.gold or tried, self.dev, run.out)
            run.train(Trainer(graphs, schedule, step, selection, run.out, score_every=1))

    def _let_teachers_read(self, partial_gold: list[Record]) -> None:
        total = len(partial_gold) + len(self.text.records)
        for number, notes in enumerate(self.notes, 1):
            teacher = self.teachers.pop(0)
            if self.run.processes.is_first:
                say(f"Teacher {number} of {len(self.notes)} reads {total} records.")
                with progress_bar("Reading", 0, total) as advance:
                    notes.complete(teacher, chain(partial_gold, self.text.records), advance)
        self.run.processes.wait()

    def _fill(
        self, lessons: Spool[Lesson], student: NewModel, scorer: TorchScorer, on_gold: LessonMaker
    ) -> list[Record]:
        """Returns a few texts with the teachers' entities, which show whether the student learns."""
        beliefs = map(self.knowers.mean, zip(*self.notes, strict=True))
        lessons.extend(on_gold.of_gold(self.gold, student.examples, beliefs))
        on_text = LessonMaker(student.manifest.schema, self.knowers.continuous)
        tried: list[Record] = []

        def of_text() -> Iterator[Lesson]:
            for record, own in zip(self.text.records, beliefs, strict=True):
                if len(tried) < TRAINING_RECORDS_TRIED and (labelled := _with_likely(record, own)).entities:
                    tried.append(labelled)
                yield from on_text.of_record(record, own)

        lessons.extend(_parsed(of_text(), scorer))
        if not tried and not self.gold:
            raise GraphnerError("the teachers find no entity in the text, so there is nothing to learn.")
        if on_text.out_of_reach:
            say(
                f"Out of reach in the text: {on_text.out_of_reach} of the teachers' entities are longer than "
                "max_width, have a boundary inside one of the student's tokens, or are in fragments that it "
                "does not learn."
            )
        return tried


def _with_likely(record: Record, beliefs: Beliefs) -> Record:
    return record.with_predictions(
        record.entity_at(parts, label)
        for parts, probabilities in beliefs.items()
        for label, probability in probabilities.items()
        if probability >= LIKELY / 2
    )


def _parsed(lessons: Iterable[Lesson], scorer: TorchScorer) -> Iterator[Lesson]:
    for some in batched(lessons, _PASSAGES_PARSED_AT_ONCE, strict=False):
        sentences = scorer.prepared([lesson.sentence for lesson in some])
        yield from (lesson._replace(sentence=each) for lesson, each in zip(some, sentences, strict=True))
