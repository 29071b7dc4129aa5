"""Builds an untrained model for a corpus, with the examples to train it on."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import torch

from graphner.config import Config, Overlap
from graphner.console import say
from graphner.data.gold import gold_spans
from graphner.data.records import Record
from graphner.errors import GraphnerError
from graphner.manifest.contents import Manifest
from graphner.manifest.schema import Schema
from graphner.models.ensemble import Ensemble
from graphner.models.pretrained import encoder_settings, fetch_encoder
from graphner.models.registry import model_class
from graphner.text.fitting import with_every_cut
from graphner.text.pieces import PieceTokenizer
from graphner.training.examples import Example, examples_of
from graphner.training.parses import with_parses
from graphner.training.reach import out_of_reach, reach_report
from graphner.training.schema_fitting import (
    fit_max_envelope,
    fit_max_width,
    fit_schema,
    label_sets_of,
    learns_fragments,
    width,
    with_edges,
)
from graphner.training.vocabulary import add_unknown_characters, join_frequent_pieces

_PASSAGES_THAT_SHOW_THE_SYNTAX = 2_000


class NewModel(NamedTuple):
    manifest: Manifest
    ensemble: Ensemble
    tokenizer: PieceTokenizer
    examples: list[Example]


def schema_for(config: Config, records: Sequence[Record]) -> Schema:
    return fit_schema(records, config, pack=not needs_parse(config))


def extended_schema(schema: Schema, records: Sequence[Record], config: Config) -> Schema:
    """A trained model's schema, with the labels of `records` too, and room for their entities."""
    envelopes = learns_fragments(records, config) or bool(
        schema.max_envelope and config.discontinuous is None
    )
    rules = with_every_cut(schema.segmenter.rules, with_edges(records, envelopes=envelopes))
    label_sets = {tuple(labels) for labels in schema.label_sets if labels}
    label_sets |= label_sets_of(records, envelopes=envelopes)
    widths = [width(record, span, rules) for record in records for span in gold_spans(record)]
    max_envelope = max(schema.max_envelope, fit_max_envelope(records, rules)) if envelopes else 0
    max_width = max(schema.max_width, max_envelope)
    if max(widths, default=0) > max_width:
        max_width = max(max_width, fit_max_width(widths))
    max_width = config.max_width or max_width
    return replace(
        schema, label_sets=sorted(label_sets), max_width=max_width, max_envelope=min(max_envelope, max_width)
    )


def describe(
    schema: Schema, overlap: Overlap, train: Sequence[Record], dev: Sequence[Record], *, unlabelled: int = 0
) -> None:
    data = []
    if train:
        data.append(f"{len(train)} records with {sum(len(record.entities) for record in train)} entities")
    if unlabelled:
        data.append(f"{unlabelled} unlabelled records")
    say(
        f"Training on {' and '.join(data)}. Labels: {', '.join(schema.labels)}. "
        f"The model will find entities of up to {schema.max_width} tokens."
    )
    if schema.max_envelope:
        say(f"It will find discontinuous ones too, of up to {schema.max_envelope} tokens with their gaps.")
    report = [*reach_report("train", out_of_reach(train, schema, overlap))]
    report += reach_report("dev", out_of_reach(dev, schema, overlap))
    if train or dev:
        say("\n".join(report) or "Every gold entity is within the model's reach.")


def new_model(
    config: Config,
    companion: Config | None,
    schema: Schema,
    records: Sequence[Record],
    *,
    wording: Sequence[Record] | None = None,
) -> NewModel:
    """It seeds torch, so the same settings and records give the same weights.

    The vocabulary is fitted to `wording`, if it is given, and `records` may then be empty.
    """
    of_records = examples_of_records(records, schema)
    examples = list(chain.from_iterable(of_records))
    if records:
        check_reach(examples)
    if wording is not None:
        of_records = examples_of_records(wording, schema)

    torch.manual_seed(config.seed)
    transformer, tokenizer = fetch_encoder(
        str(config.encoder), layers=config.encoder_layers, window=config.window
    )
    words = [[token for example in own for token in example.sentence.tokens] for own in of_records]
    added = add_unknown_characters(transformer, tokenizer, words, min_records=config.min_records)
    if added:
        say(
            f"The encoder does not know {added} of the corpus's characters, so they are learnt from scratch. "
            "If it was made for another language, choose one for yours with --encoder."
        )
    if config.join_pieces:
        join_frequent_pieces(
            transformer, tokenizer, words, min_count=config.join_pieces, min_records=config.min_records
        )
    if needs_parse(config):
        shown = examples or islice(chain.from_iterable(of_records), _PASSAGES_THAT_SHOW_THE_SYNTAX)
        parsed, syntax = with_parses([example.sentence for example in shown], config)
        examples = [example._replace(sentence=each) for example, each in zip(examples, parsed, strict=False)]
        schema = replace(schema, syntax=syntax)
        torch.manual_seed(config.seed)  # whether a parser was loaded must not change the weights
    manifest = Manifest(config, companion, schema, encoder_settings(transformer))
    return NewModel(manifest, Ensemble(manifest, transformer), tokenizer, examples)


def needs_parse(config: Config) -> bool:
    syntax = model_class(config.model).syntax_settings(config)
    return syntax is not None and syntax.uses_syntax


def check_reach(examples: Sequence[Example]) -> None:
    if not any(example.gold for example in examples):
        raise GraphnerError("no training entity is within the model's reach.")


def in_training(schema: Schema, records: Sequence[Record]) -> Schema:
    """Rare words are cut at their entities too, or the model would learn that those are none."""
    rules = with_every_cut(schema.segmenter.rules, with_edges(records, envelopes=bool(schema.max_envelope)))
    return replace(schema, segmenter=replace(schema.segmenter, rules=rules))


def examples_of_records(records: Sequence[Record], schema: Schema) -> list[list[Example]]:
    cutting = in_training(schema, records)
    return [list(examples_of(record, cutting)) for record in records]
