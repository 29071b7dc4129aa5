"""Builds the untrained student of some teachers."""

from collections.abc import Sequence
from dataclasses import replace

from graphner.config import Config
from graphner.data.records import Record, Sentence
from graphner.errors import GraphnerError
from graphner.manifest.schema import Schema
from graphner.text.normalizer import Normalizer
from graphner.text.normalizer_fitting import fit_normalizer
from graphner.text.privacy import widespread
from graphner.text.tokens import TokenRules
from graphner.training.new_model import extended_schema, needs_parse
from graphner.training.teachers import Teacher


def student_schema(
    config: Config, teachers: Sequence[Teacher], gold: Sequence[Record], sample: Sequence[Record]
) -> Schema:
    """It cuts text as the first teacher does, so that their spans line up. `sample` shows its words."""
    label_sets = [labels for teacher in teachers for labels in teacher.label_sets]
    if not any(label_sets):
        raise GraphnerError("--labels leaves the teachers no label.")
    first = teachers[0].manifest
    rules, may_spell_rare_words = first.schema.segmenter.rules, first.config.min_records < config.min_records
    if may_spell_rare_words or first.config.normalize != config.normalize:
        rules = replace(rules, normalizer=_own_normalizer(config, gold, sample))
    if may_spell_rare_words:
        rules = _without_rare_words(rules, sample, config.min_records)
    segmenter = replace(first.schema.segmenter, rules=rules)
    if needs_parse(config):
        segmenter = replace(segmenter, pack=0, rules=replace(rules, known_words=()))
    max_width = max(teacher.manifest.schema.max_width for teacher in teachers)
    max_envelope = max(teacher.manifest.schema.max_envelope for teacher in teachers)
    return extended_schema(Schema(label_sets, max_width, segmenter, max_envelope=max_envelope), gold, config)


def _own_normalizer(config: Config, gold: Sequence[Record], sample: Sequence[Record]) -> Normalizer:
    if not config.normalize:
        return Normalizer()
    steps = fit_normalizer(gold, min_records=config.min_records).steps
    return replace(fit_normalizer(sample, min_records=config.min_records), steps=steps)


def _without_rare_words(rules: TokenRules, records: Sequence[Record], min_records: int) -> TokenRules:
    """A teacher that was allowed to may spell words of a single record. Its student spells none."""
    uncut = replace(rules, unit="words", prefixes=(), suffixes=(), exceptions={})

    def words(record: Record) -> Sequence[str]:
        if isinstance(record, Sentence):
            return record.tokens
        return [*rules.tokens(record.text).words, *uncut.tokens(record.text).words]

    storable = widespread(map(words, records), min_records)
    return replace(
        rules,
        abbreviations=[word for word in rules.abbreviations if word in storable],
        lexicon=[word for word in rules.lexicon if word in storable],
        prefixes=[word for word in rules.prefixes if word in storable],
        suffixes=[word for word in rules.suffixes if word in storable],
        exceptions={word: cuts for word, cuts in rules.exceptions.items() if word in storable},
    )
