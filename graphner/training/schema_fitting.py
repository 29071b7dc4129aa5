"""What a corpus says about its model's labels, token rules, widest entity and overlap."""

import math
from collections.abc import Sequence
from dataclasses import replace

from graphner.config import Config
from graphner.console import say
from graphner.data.gold import gold_spans, trimmed_parts
from graphner.data.nesting import Span, envelope
from graphner.data.records import Record, Sentence, Text
from graphner.errors import GraphnerError
from graphner.manifest.schema import Schema
from graphner.models.pretrained import fetch_encoder
from graphner.text.fitting import fit_margin, fit_rules, with_every_cut
from graphner.text.known_words import LETTER, words_of_vocabulary
from graphner.text.normalizer import STEPS, Normalizer
from graphner.text.normalizer_fitting import fit_normalizer
from graphner.text.passages import Segmenter
from graphner.text.tokens import TokenRules

_PACKED_TOKENS = 48
_LEAST_MAX_WIDTH, _WIDTH_MARGIN = 32, 1.5
# In tokens. An entity up to the first length is never a freak, and one past the second always is.
_NEVER_FREAK, _ALWAYS_FREAK = 100, 400
# Discontinuous entities are learnt if there are some and they are no strays, or if there are many.
_FEWEST_DISCONTINUOUS, _LEAST_SHARE, _ALWAYS_ENOUGH = 5, 0.005, 100


def fit_schema(records: Sequence[Record], config: Config, *, pack: bool = True) -> Schema:
    """Without `pack`, each sentence of a text is a passage by itself, as a parser needs."""
    envelopes = learns_fragments(records, config)
    label_sets = sorted(label_sets_of(records, envelopes=envelopes))
    if not label_sets:
        raise GraphnerError("the training data has no continuous entities, so there is nothing to learn.")
    bounded = with_edges(records, envelopes=envelopes)
    normalizer = _normalizer(bounded, config)
    rules = fit_rules(bounded, min_records=config.min_records, normalizer=normalizer, affixes=config.affixes)
    in_training = with_every_cut(rules, bounded)
    widths = [width(record, span, in_training) for record in records for span in gold_spans(record)]
    max_envelope = fit_max_envelope(records, in_training) if envelopes else 0
    max_width = config.max_width or max(fit_max_width(widths), max_envelope)
    schema = Schema(label_sets, max_width, Segmenter(rules), max_envelope=min(max_envelope, max_width))
    if not any(isinstance(record, Text) for record in records):
        return schema
    margin = fit_margin(in_training, bounded, max_width)
    if pack:  # a parser must get the tokens themselves
        rules = replace(rules, known_words=_known_words(records, config))
    segmenter = Segmenter(rules, pack=_PACKED_TOKENS if pack else 0, margin=margin, spacing=True)
    return replace(schema, segmenter=segmenter)


def with_edges(records: Sequence[Record], *, envelopes: bool) -> Sequence[Record]:
    """What token rules are fitted to. They must cut at every fragment, if the model is to find those."""
    return list(map(_with_fragments_apart, records)) if envelopes else records


def _with_fragments_apart(record: Record) -> Record:
    return record.with_checked_entities(
        record.entity(*span, entity.label)
        for entity in record.entities
        for span in dict.fromkeys([entity.span, *entity.parts])
    )


def label_sets_of(records: Sequence[Record], *, envelopes: bool) -> set[tuple[str, ...]]:
    golds = (gold_spans(record, envelopes=envelopes) for record in records)
    return {tuple(sorted(labels)) for gold in golds for labels in gold.values()}


def learns_fragments(records: Sequence[Record], config: Config) -> bool:
    """Unless the settings say, whether there are enough discontinuous entities to learn from."""
    if config.discontinuous is not None:
        return config.discontinuous
    count = sum(len(_envelopes(record)) for record in records)
    share = count / max(sum(len(record.entities) for record in records), 1)
    return count >= _ALWAYS_ENOUGH or (count >= _FEWEST_DISCONTINUOUS and share >= _LEAST_SHARE)


def _envelopes(record: Record) -> list[Span]:
    of_entities = (trimmed_parts(record, entity) for entity in record.entities if entity.fragments)
    return [envelope(parts) for parts in of_entities if len(parts) > 1]


def fit_max_envelope(records: Sequence[Record], rules: TokenRules) -> int:
    """A gap can be of any length, and widens every span. So the longest hundredth of them has no say."""
    widths = sorted(width(record, span, rules) for record in records for span in _envelopes(record))
    return fit_max_width(widths[: len(widths) - len(widths) // 100])


def _normalizer(records: Sequence[Record], config: Config) -> Normalizer:
    if not config.normalize:
        return Normalizer()
    normalizer = fit_normalizer(records, min_records=config.min_records)
    left_out = [step for step in STEPS if step not in normalizer.steps]
    if left_out:
        say(
            "Some entities start or end in what normalising would change, so the model reads text without "
            f"these steps: {', '.join(left_out)}."
        )
    return normalizer


def _known_words(records: Sequence[Record], config: Config) -> list[str]:
    if not (config.normalize and config.encoder):
        return []
    texts = (record.text for record in records if isinstance(record, Text))
    if not any(map(LETTER.search, texts)):
        return []
    _, tokenizer = fetch_encoder(config.encoder, layers=0, window=config.window)
    return words_of_vocabulary(tokenizer.backend.get_vocab())


def width(record: Record, span: Span, rules: TokenRules) -> int:
    """In tokens."""
    return span[1] - span[0] if isinstance(record, Sentence) else rules.count(record.surface(*span))


def fit_max_width(widths: Sequence[int]) -> int:
    """Room for the longest entity that is no freak, since every span up to that width costs time and memory.

    A freak is more than twice as long as any entity outside the longest hundredth.
    """
    ordered = sorted(each for each in widths if each <= _ALWAYS_FREAK)
    usual = ordered[: -math.ceil(len(ordered) / 100)] or ordered
    limit = max(_NEVER_FREAK, 2 * max(usual, default=0))
    widest = max((each for each in ordered if each <= limit), default=0)
    return max(_LEAST_MAX_WIDTH, math.ceil(_WIDTH_MARGIN * widest))
