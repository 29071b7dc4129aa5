"""CoNLL-U, with mentions as `Entity=` brackets (GUM, CorefUD). NAME.ptb beside it supplies the trees."""

import re
from collections import defaultdict
from collections.abc import Iterator

from graphner.corpus.formats.penn import TreeFile, with_tree
from graphner.corpus.mentions import Mention, with_mentions
from graphner.corpus.source import Line, Source, sibling
from graphner.corpus.tags import UNTYPED
from graphner.data.nesting import Span
from graphner.data.records import Sentence

_BRACKET = re.compile(r"\(([^()]+)(\))?|([^()]+)\)")
_PART = re.compile(r"(.*)\[(\d+)/(\d+)\]")
_OTHER_LAYERS = re.compile(r"(?:^|\|)(?:NE|NER|name)=[BISU]-")
_SENTENCES_AT_ONCE = 5_000


def matches(head: list[str]) -> bool:
    rows = [line.split() for line in head if not line.startswith("#")]
    is_word = [len(row) >= 10 and row[0][0].isdigit() and (row[6].isdigit() or row[6] == "_") for row in rows]
    has_its_comments = any(line.startswith(("# global.", "# sent_id")) for line in head[:3])
    return 2 * sum(is_word) > len(rows) or (has_its_comments and not rows)


def read(source: Source) -> Iterator[Sentence]:
    tree_path = sibling(source.path, ".ptb")
    trees = TreeFile(tree_path) if tree_path else None
    attributes = ["eid", "etype"]
    for doc_id, blocks in _documents(source):
        for block in blocks:
            declared = _comment(block, "global.Entity")
            if declared is not None:
                attributes = declared.split("-")
        labels = _labels_by_id(blocks, attributes)
        for block in blocks:
            words = [(number, line) for number, line in block if not line.startswith("#")]
            if not words:
                continue
            origin = source.origin(block[0][0])
            tree = trees.take(origin) if trees else None  # a sentence that is skipped uses up its tree too
            with source.record_at(origin):
                sentence = _sentence(source, words, doc_id, _Mentions(source, attributes, labels))
                yield with_tree(sentence, *tree) if tree else sentence
    if trees:
        trees.check_all_taken()


def _comment(block: list[Line], *names: str) -> str | None:
    """The value of a comment such as "# newdoc id = a1"."""
    for _, line in block:
        if line.startswith("#"):
            name, _, value = line[1:].partition("=")
            if name.strip() in names:
                return value.strip()
    return None


def _documents(source: Source) -> Iterator[tuple[str | None, list[list[Line]]]]:
    """The sentences of each document. A very long one comes in parts, so that memory stays bounded."""
    doc_id: str | None = None
    blocks: list[list[Line]] = []
    for block in source.blocks():
        named = _comment(block, "newdoc", "newdoc id")
        if named is not None or len(blocks) == _SENTENCES_AT_ONCE:
            yield doc_id, blocks
            blocks = []
        if named is not None:
            doc_id = named or source.origin(block[0][0])
        blocks.append(block)
    yield doc_id, blocks


def _brackets(misc: str) -> list[tuple[str, str, str]]:
    """What each bracket opens, whether it closes that at once, and what else it closes."""
    for item in misc.rstrip().split("|"):
        if item.startswith("Entity="):
            return _BRACKET.findall(item.removeprefix("Entity="))
    return []


def _id_and_label(opening: str, attributes: list[str]) -> tuple[str | None, str | None]:
    named = dict(zip(attributes, opening.split("-"), strict=False))
    return named.get("eid") or named.get("GRP"), named.get("etype") or named.get("entity")


def _labels_by_id(blocks: list[list[Line]], attributes: list[str]) -> dict[str, str]:
    """A type belongs to the entity, so only one of its mentions needs to state it."""
    labels: dict[str, str] = {}
    for line in (line for block in blocks for _, line in block if "Entity=" in line):
        for opening, _, _ in _brackets(line[line.index("Entity=") :]):
            name, label = _id_and_label(opening, attributes)
            if name and label:
                labels.setdefault(name.partition("[")[0], label)
    return labels


def _sentence(source: Source, lines: list[Line], doc_id: str | None, mentions: _Mentions) -> Sentence:
    rows: list[list[str]] = []
    for number, line in lines:
        row = line.rstrip().split("\t") if "\t" in line.rstrip() else line.split(None, 9)
        if len(row) != 10:
            raise source.error(number, f"a CoNLL-U line has 10 columns, and this has {len(row)}.")
        before = len(rows)
        if not re.fullmatch(r"\d+[-.]\d+", row[0]):  # not a multiword token or an empty node
            if row[0] != str(before + 1):
                raise source.error(number, f"expected word {before + 1} of a sentence, not {row[0]!r}.")
            if not re.fullmatch(r"\d{1,9}|_", row[6]):
                raise source.error(number, f"the head must be a number, not {row[6]!r}.")
            rows.append(row)
        if source.options.entities:
            mentions.read(row[9].rstrip(), (before, len(rows)), number)
    tags = [row[3] if row[4] == "_" else row[4] for row in rows]
    is_parsed = all(row[6] != "_" for row in rows)
    sentence = Sentence(
        [row[1] for row in rows],
        pos=tags if set(tags) != {"_"} else None,
        heads=[int(row[6]) - 1 for row in rows] if is_parsed else None,
        deprels=[row[7] for row in rows] if is_parsed else None,
        doc_id=doc_id,
        origin=source.place,
    )
    return with_mentions(source, sentence, mentions.finish(), lambda mention: mention)


class _Mentions:
    """Pairs the brackets of one sentence. `e5[1/2]` is the first of two parts of a mention."""

    def __init__(self, source: Source, attributes: list[str], labels: dict[str, str]) -> None:
        self.source = source
        self.labels = labels
        self.attributes = attributes
        self.open: defaultdict[str, list[tuple[int, str, int]]] = defaultdict(list)
        self.parts: defaultdict[str, list[Span]] = defaultdict(list)
        self.closed: list[Mention] = []

    def read(self, misc: str, word: Span, line: int) -> None:
        self.source.notes["entities tagged outside Entity= were left out"] += bool(_OTHER_LAYERS.search(misc))
        for opening, closes, closing in _brackets(misc):
            if opening:
                name, label = _id_and_label(opening, self.attributes)
                if not name:
                    raise self.source.error(line, f"the mention {opening!r} has no id.")
                label = label or self.labels.get(name.partition("[")[0])
                if not label:
                    self.source.notes[f"mentions have no type, and were labelled {UNTYPED!r}"] += 1
                self.open[name].append((word[0], label or UNTYPED, line))
                closing = name if closes else ""
            if closing:
                # Older GUM releases repeat all of a mention's attributes where it closes.
                name = next((name for name in (closing, *closing.split("-")) if self.open.get(name)), None)
                if name is None:
                    raise self.source.error(line, f"the mention {closing!r} closes here but is not open.")
                self._close(name, word[1])

    def _close(self, name: str, end: int) -> None:
        start, label, _ = self.open[name].pop()
        part = _PART.fullmatch(name)
        key = part[1] + "[]" if part else name
        if start < end:
            self.parts[key].append((start, end))
        if not part or part[2] == part[3]:
            spans = self.parts.pop(key, None)
            if spans:
                self.closed.append(Mention(spans, label))
            else:
                self.source.notes["mentions of empty nodes, which have no token, were left out"] += 1

    def finish(self) -> list[Mention]:
        for name, opened in self.open.items():
            if opened:
                raise self.source.error(opened[0][2], f"the mention {name!r} does not close in its sentence.")
        self.source.notes["mentions with a part in another sentence were left out"] += len(self.parts)
        return self.closed
