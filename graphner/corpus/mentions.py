"""From the mentions that a file lists to a record's entities, with the checks that all formats share."""

import unicodedata
from collections.abc import Callable, Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from graphner.corpus import offsets
from graphner.corpus.offsets import CHARACTERS, Unit
from graphner.corpus.source import Source
from graphner.data.nesting import Span
from graphner.data.records import BaseRecord, Entity, Text, check_span
from graphner.errors import GraphnerError, LocatedError

# What code raises when a JSON value is not of the shape that it expects.
MALFORMED = (LookupError, TypeError, ValueError, AttributeError)
_FEW = 3


class Mention(NamedTuple):
    """An entity as a file states it, not yet checked.

    parts:   (start, end) pairs with exclusive ends, in the file's order. Several make it discontinuous
    quoted:  its text, if the file spells that out
    details: further fields of the Entity
    """

    parts: Sequence[Sequence[Any]]
    label: Any
    quoted: Any = None
    details: Mapping[str, Any] | None = None


def with_mentions[AnyRecord: BaseRecord, Listed](
    source: Source,
    record: AnyRecord,
    listed: Sequence[Listed] | None,
    to_mention: Callable[[Listed], Mention],
    *,
    lines: Sequence[int] | None = None,
    units: Sequence[Unit] = (CHARACTERS,),
    trusted: bool = False,
) -> AnyRecord:
    """The record with an entity for each item of `listed`, whose `lines` may differ from the record's.

    `units` are those in which the format's tools count a text, the usual one first. Offsets that look
    misplaced are an error unless they are `trusted`.

    Under `skip_bad` a bad mention is skipped by itself. If most are bad, the whole record is, because it
    would teach that its entities are none.
    """
    if not source.options.entities or not listed:
        return record
    if not isinstance(listed, list | tuple):
        raise GraphnerError(f"the entities must be a list, not {_shown(listed)}.")
    faults: dict[int, str] = {}
    mentions: dict[int, Mention] = {}
    for index, item in enumerate(listed):
        try:
            mentions[index] = _with_whole_offsets(to_mention(item))
        except GraphnerError as error:
            faults[index] = str(error)
        except KeyError as error:
            faults[index] = f"the entity {_shown(item)} has no {error}."
        except MALFORMED:
            faults[index] = f"{_shown(item)} is not an entity as this format writes one."
    if isinstance(record, Text):
        mentions = _in_characters(source, record, mentions, units)
        _check_unquoted(source, record, mentions.values(), trusted)
    entities = []
    for index, mention in mentions.items():
        try:
            entities.append(_entity(record, mention))
        except GraphnerError as error:
            faults[index] = str(error)
    for index, fault in sorted(faults.items()):
        message = f"{source.origin(lines[index]) if lines else source.place}: {fault}"
        if not source.options.skip_bad or len(faults) > len(entities):
            raise LocatedError(message)
        source.skip("entities", message)
    return record.with_checked_entities(entities)


def _converted(text: str, mentions: Collection[Mention], unit: Unit) -> list[Mention]:
    convert = offsets.to_characters(text, unit)
    return [
        mention._replace(parts=[(convert(start), convert(end)) for start, end in mention.parts])
        for mention in mentions
    ]


def count_misplaced(record: Text, mentions: Collection[Mention], unit: Unit = CHARACTERS) -> int:
    """How many mentions would contradict their quoted text or, having none, look wrong, in this unit."""
    count = 0
    for mention in _converted(record.text, mentions, unit):
        if isinstance(mention.quoted, str):
            count += not agrees_with_quote(record, mention)
        else:
            count += any(offsets.looks_misplaced(record.text, *part) for part in mention.parts)
    return count


def _far_better_unit(
    record: Text, mentions: Collection[Mention], usual: Unit, others: Sequence[Unit]
) -> Unit:
    """The unit that puts more than half of the misplaced mentions right, or else the usual one."""
    misplaced = count_misplaced(record, mentions, usual)
    if not misplaced or not others:
        return usual
    counts = {unit: count_misplaced(record, mentions, unit) for unit in others}
    best = min(counts, key=counts.__getitem__)
    return best if 2 * counts[best] < misplaced else usual


def _in_characters(
    source: Source, record: Text, mentions: dict[int, Mention], units: Sequence[Unit]
) -> dict[int, Mention]:
    if list(units) == [CHARACTERS]:
        return mentions
    unit = _far_better_unit(record, mentions.values(), units[0], units[1:])
    converted = _converted(record.text, mentions.values(), unit)
    if converted != _converted(record.text, mentions.values(), CHARACTERS):
        source.notes[f"records had their offsets counted in {unit.name}"] += 1
    return dict(zip(mentions, converted, strict=True))


def _check_unquoted(source: Source, record: Text, mentions: Collection[Mention], trusted: bool) -> None:
    """With no quoted text to go by, words that are cut are the only sign of wrong offsets."""
    unquoted = [mention for mention in mentions if not isinstance(mention.quoted, str)]
    cutting = [
        mention
        for mention in unquoted
        if any(offsets.cuts_a_word(record.text, offset) for part in mention.parts for offset in part)
    ]
    if not trusted:
        source.unquoted += len(unquoted)
        source.cutting += len(cutting)
    if not cutting:
        return
    unit = _far_better_unit(record, unquoted, CHARACTERS, offsets.SUSPECTS)
    if unit is CHARACTERS:
        if 2 * len(cutting) > len(unquoted):
            source.notes[
                "records have entities that mostly start or end inside a word. Check their offsets"
            ] += 1
    elif trusted or len(cutting) == 1:  # one can fit by chance
        source.notes[
            f"records have offsets that cut words, and that would fit if they counted {unit.name}"
        ] += 1
    else:
        raise GraphnerError(
            f"the offsets cut words, as in {_surface(record, cutting[0].parts)[:80]!r}. "
            f"They seem to count {unit.name}, and this format counts each character once."
        )


def check_whole_file(source: Source) -> None:
    """One record may mark parts of words. A file that mostly does has wrong offsets."""
    if source.cutting >= _FEW and 2 * source.cutting > source.unquoted:
        raise GraphnerError(
            f"{source.path}: {source.cutting:,} of {source.unquoted:,} entities start or end inside a word. "
            "Are the ends inclusive, do the offsets count from 1, or was the text edited after annotation? "
            "If the offsets are right, name the file's format with --from."
        )


def _shown(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 100 else text[:100] + "..."


def _is_whole(number: Any) -> bool:
    if isinstance(number, str):
        return number.isdecimal()
    return type(number) is int or (type(number) is float and number.is_integer())  # pandas writes 3.0


def _with_whole_offsets(mention: Mention) -> Mention:
    if all(type(start) is int and type(end) is int for start, end in mention.parts):
        return mention
    if not all(_is_whole(start) and _is_whole(end) for start, end in mention.parts):
        raise GraphnerError(f"an entity's offsets must be whole numbers, not {_shown(mention.parts)}.")
    return mention._replace(parts=[(int(start), int(end)) for start, end in mention.parts])


def _entity(record: BaseRecord, mention: Mention) -> Entity:
    spans: list[Span] = sorted((start, end) for start, end in mention.parts)
    if not spans:
        raise GraphnerError(f"the {_shown(mention.label)} entity has no offsets.")
    if not isinstance(mention.label, str) or not mention.label.strip():
        raise GraphnerError(f"entity {spans[0]} needs a label that is a string, not {_shown(mention.label)}.")
    details = dict(mention.details or {})
    if len(spans) > 1:
        if any(start >= end for start, end in spans) or any(a[1] > b[0] for a, b in pairwise(spans)):
            raise GraphnerError(f"the fragments {spans} are empty or overlap.")
        details["fragments"] = tuple(spans)
    start, end = spans[0][0], spans[-1][1]
    if not agrees_with_quote(record, mention):
        raise GraphnerError(
            f"the entity's text is {mention.quoted.strip()[:80]!r}, but its offsets {(start, end)} point at "
            f"{_surface(record, spans)[:80]!r}. {_likely_cause(record, end)}"
        )
    check_span(start, end, record.content)
    return record.entity(start, end, mention.label.strip(), **details)


def _surface(record: BaseRecord, parts: Sequence[Sequence[int]]) -> str:
    return " ".join(record.surface(start, end) for start, end in parts)


def agrees_with_quote(record: BaseRecord, mention: Mention) -> bool:
    """White space and composed accents aside, with the fragments in the file's order or in the text's."""
    if not isinstance(mention.quoted, str):
        return True
    quoted = _squeezed(mention.quoted)
    orders = (mention.parts, sorted(map(tuple, mention.parts)))
    return any(_squeezed(_surface(record, parts)) == quoted for parts in orders)


def _squeezed(text: str) -> str:
    return unicodedata.normalize("NFC", "".join(text.split()))


def _likely_cause(record: BaseRecord, end: int) -> str:
    if not record.content:
        return "The record's text is empty."
    before = record.text[:end] if isinstance(record, Text) else ""
    if "\r\n" in before:
        return "The text has CRLF line endings; the offsets may have been counted with LF."
    if not unicodedata.is_normalized("NFC", before):
        return (
            "The text's accents are characters of their own (NFD); the offsets may have been counted in NFC."
        )
    if not before.isascii():
        return "Offsets count characters from 0, not bytes or UTF-16 units, and the end is exclusive."
    return "Offsets count from 0, and the end is exclusive."
