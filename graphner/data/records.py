"""Entities and the two kinds of record that hold them. Ends are exclusive everywhere."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import accumulate, repeat
from typing import Any, ClassVar, Self

from graphner.data import limits, markup
from graphner.data.nesting import Parts, Span, envelope, nest
from graphner.data.trees import PhraseTree, as_leaf, tree_depths
from graphner.errors import GraphnerError, located

PARSE_FIELDS = ("pos", "heads", "deprels", "tree", "parser", "phrase_parser")
TOKEN_OFFSETS = ("start", "end")
CHARACTER_OFFSETS = ("start_char", "end_char")


def is_list_of(values: Any, kind: type) -> bool:
    return isinstance(values, list | tuple) and all(map(isinstance, values, repeat(kind)))


def check_span(start: int, end: int, content: Sequence[str]) -> None:
    if start < 0:
        raise GraphnerError(f"entity ({start}, {end}) starts before 0.")
    if end <= start:
        raise GraphnerError(
            f"entity ({start}, {end}) is empty. Ends are exclusive: one more than the last position."
        )
    if end > len(content):
        unit = "characters" if isinstance(content, str) else "tokens"
        raise GraphnerError(
            f"entity ({start}, {end}) ends after the record's {len(content)} {unit}. Offsets count from 0."
        )


@dataclass(frozen=True, slots=True, kw_only=True)
class Entity:
    """A labelled span: `start` and `end` in a Sentence, `start_char` and `end_char` in a Text.

    `depth` is 0 for an outermost entity. `parent` is the index, in the same list, of the smallest
    entity that contains this one. A discontinuous entity lists its `fragments`, and its offsets run
    from the first to the last. `extra` keeps fields that graphner does not use.
    """

    label: str
    start: int | None = None
    end: int | None = None
    start_char: int | None = None
    end_char: int | None = None
    text: str | None = None
    score: float | None = None
    depth: int | None = None
    parent: int | None = None
    fragments: tuple[Span, ...] = ()
    extra: Mapping[str, Any] | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        values = {name: getattr(self, name) for name in self.__slots__}
        shown = [f"{name}={value!r}" for name, value in values.items() if value not in (None, ())]
        return f"Entity({', '.join(shown)})"

    def to_dict(self) -> dict[str, Any]:
        """The entity as the native format writes it."""
        return self._to_dict(CHARACTER_OFFSETS if self.start is None else TOKEN_OFFSETS)

    def _to_dict(self, offset_names: tuple[str, str]) -> dict[str, Any]:
        start, end = self.span
        fields: dict[str, Any] = {offset_names[0]: start, offset_names[1]: end, "label": self.label}
        if self.fragments:
            fields["fragments"] = [list(fragment) for fragment in self.fragments]
        if self.text is not None:
            fields["text"] = self.text
        if self.score is not None:
            fields["score"] = self.score
        if self.depth is not None:
            fields["depth"] = self.depth
        if self.depth is not None or self.parent is not None:
            fields["parent"] = self.parent
        if self.extra:
            fields.update(self.extra)
        return fields

    @property
    def parts(self) -> tuple[Span, ...]:
        return self.fragments or (self.span,)

    @property
    def span(self) -> Span:
        """Its offsets, in the unit of its record."""
        if self.start is not None and self.end is not None:
            return self.start, self.end
        if self.start_char is not None and self.end_char is not None:
            return self.start_char, self.end_char
        raise GraphnerError(f"the {self.label!r} entity has no offsets.")


@dataclass(frozen=True, kw_only=True)
class BaseRecord:
    """What a Sentence and a Text share.

    annotated: the labels for which `entities` is complete. None does not say, which counts as all
               labels, and () is a record that nobody has labelled
    origin:    the file and line, for messages
    file:      the file that it was read from, which tells one `doc_id` in two files apart
    extra:     fields that graphner does not use
    """

    offset_names: ClassVar[tuple[str, str]]

    entities: Sequence[Entity] = ()
    doc_id: str | int | None = None
    annotated: tuple[str, ...] | None = field(default=None, compare=False)
    origin: str = field(default="", compare=False)
    file: str = field(default="", compare=False, repr=False)
    extra: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        object.__setattr__(self, "entities", tuple(self.entities))
        with located(self.origin):
            if not isinstance(self.doc_id, str | int | None):
                raise GraphnerError("doc_id must be a string or a whole number.")
            if self.annotated is not None:
                if not is_list_of(self.annotated, str):
                    raise GraphnerError("annotated must be a list of labels.")
                object.__setattr__(self, "annotated", tuple(self.annotated))
            self._check()
            self._check_spans()

    @property
    def document(self) -> tuple[str, str | int] | None:
        """What the records of one document share, or None if there is no `doc_id`."""
        return None if self.doc_id is None else (self.file, self.doc_id)

    def to_dict(self) -> dict[str, Any]:
        """The record as the native format writes it."""
        # Checkpoints fingerprint this, so the order of the keys is part of the format.
        fields: dict[str, Any] = {} if self.doc_id is None else {"doc_id": self.doc_id}
        if isinstance(self.content, str):
            fields["text"] = self.content
        else:
            fields["tokens"] = list(self.content)
        fields["entities"] = [entity._to_dict(self.offset_names) for entity in self.entities]
        for name in (*PARSE_FIELDS, "annotated"):
            value = getattr(self, name, None)
            if value is not None:
                fields[name] = value if isinstance(value, str) else list(value)
        for name, value in self.extra.items():
            fields.setdefault(name, value)
        return fields

    @property
    def content(self) -> Sequence[str]:
        """What its offsets count: tokens, or the characters of a string."""
        raise NotImplementedError

    def surface(self, start: int, end: int) -> str:
        raise NotImplementedError

    def surface_of(self, parts: Parts) -> str:
        """A space stands for each gap."""
        return " ".join([self.surface(start, end) for start, end in parts])

    def entity_at(self, parts: Parts, label: str, **details: Any) -> Entity:
        return self.entity(*envelope(parts), label, fragments=parts if len(parts) > 1 else (), **details)

    def entity(self, start: int, end: int, label: str, **details: Any) -> Entity:
        """An entity with this record's kind of offsets."""
        raise NotImplementedError

    def marks(self) -> list[markup.Mark]:
        """The entities, in the characters of `whole_surface`."""
        raise NotImplementedError

    @property
    def whole_surface(self) -> str:
        raise NotImplementedError

    def _repr_html_(self) -> str:
        return markup.notebook_html(self.whole_surface, self.marks())

    def _check(self) -> None:
        raise NotImplementedError

    def _check_spans(self) -> None:
        for entity in self.entities:
            check_span(*entity.span, self.content)

    def with_entities(self, entities: Iterable[Entity]) -> Self:
        """An unlabelled text that is given entities has been labelled."""
        record = self._copy_with(entities=tuple(entities))
        if self.annotated == () and record.entities and not self.entities:
            record = record._copy_with(annotated=None)
        with located(self.origin):
            record._check_spans()
        return record

    def with_checked_entities(self, entities: Iterable[Entity]) -> Self:
        """For entities whose offsets are known to fit. Nothing else about the record changes."""
        return self._copy_with(entities=tuple(entities))

    def with_predictions(self, entities: Iterable[Entity]) -> Self:
        """The record with a model's entities. `annotated` spoke of the old ones, so it goes with them."""
        return self._copy_with(annotated=None).with_entities(entities)

    def shared_fields(self) -> dict[str, Any]:
        """What a record of the other kind takes over from this one."""
        return {name: getattr(self, name) for name in ("doc_id", "annotated", "origin", "file", "extra")}

    def moved(self, entity: Entity, parts: Sequence[Span]) -> Entity:
        """An entity of another record, at `parts` of this one."""
        return self.entity(
            parts[0][0],
            parts[-1][1],
            entity.label,
            fragments=tuple(parts) if entity.fragments else (),
            score=entity.score,
            extra=entity.extra,
        )

    def with_origin(self, origin: str) -> Self:
        return self._copy_with(origin=origin)

    def with_file(self, file: str) -> Self:
        return self._copy_with(file=file)

    def _copy_with(self, **changes: Any) -> Self:
        """Unlike `replace`, this does not check the tokens and the parse again."""
        record = object.__new__(type(self))
        record.__dict__.update(self.__dict__, **changes)
        return record


@dataclass(frozen=True)
class Sentence(BaseRecord):
    """A tokenised sentence, with as much of a parse as is known.

    heads:  each token's head, counted from 0, or -1 for a root
    tree:   Penn brackets
    parser, phrase_parser: the spaCy pipeline and the benepar model that made them, if any did
    glued:  the tokens that follow no white space in the text that they were cut from
    """

    offset_names = TOKEN_OFFSETS

    tokens: Sequence[str]
    _: KW_ONLY
    pos: Sequence[str] | None = None
    heads: Sequence[int] | None = None
    deprels: Sequence[str] | None = None
    tree: str | None = None
    parser: str | None = None
    phrase_parser: str | None = None
    glued: Sequence[bool] | None = field(default=None, compare=False, repr=False)

    def _check(self) -> None:
        for name, kind in (("tokens", str), ("pos", str), ("heads", int), ("deprels", str)):
            values = getattr(self, name)
            if values is None and name != "tokens":
                continue
            if not is_list_of(values, kind):
                raise GraphnerError(
                    f"{name} must be a list of {'strings' if kind is str else 'whole numbers'}."
                )
            if len(values) != len(self.tokens):
                raise GraphnerError(f"{name} has {len(values)} items for {len(self.tokens)} tokens.")
            object.__setattr__(self, name, list(values))
        for name in ("tree", "parser", "phrase_parser"):
            if not isinstance(getattr(self, name), str | None):
                raise GraphnerError(f"{name} must be a string.")
        advice = "Split it into sentences, or give it as a text."
        limits.check_size(len(self.tokens), limits.SENTENCE_TOKENS, "tokens in a sentence", advice)
        if self.heads is not None:
            tree_depths(self.heads)
        if self.tree is not None:
            self.phrases.check_leaves(self.tokens)

    @property
    def content(self) -> Sequence[str]:
        return self.tokens

    def marks(self) -> list[markup.Mark]:
        return self.joined().marks()

    def joined(self) -> Text:
        """The text of its tokens with a space between them, and its entities in that text's characters."""
        # An empty token still needs a character for an entity to lie on.
        tokens = [token or " " for token in self.tokens]
        starts = list(accumulate((len(token) + 1 for token in tokens), initial=0))
        text = Text(" ".join(tokens), **self.shared_fields())
        return text.with_checked_entities(
            text.moved(entity, [(starts[start], starts[end] - 1) for start, end in entity.parts])
            for entity in self.entities
        )

    @property
    def whole_surface(self) -> str:
        return " ".join(token or " " for token in self.tokens)

    @classmethod
    def unchecked(cls, tokens: list[str], glued: list[bool] | None) -> Self:
        """For a tokenizer's own output. The checks would take half as long as tokenising."""
        sentence = object.__new__(cls)
        # Every other field reads the default that its class holds.
        sentence.__dict__.update(tokens=tokens, glued=glued, extra={})
        return sentence

    def respelt(self, tokens: list[str]) -> Self:
        """With as many other tokens, in its tree too."""
        tree = self.tree and replace(self.phrases, words=list(map(as_leaf, tokens))).to_penn()
        return self._copy_with(tokens=tokens, tree=tree)

    def without_parse(self) -> Self:
        nothing: dict[str, Any] = dict.fromkeys(PARSE_FIELDS)
        return replace(self, **nothing)

    @property
    def tags(self) -> Sequence[str]:
        return self.pos or ["_"] * len(self.tokens)

    @property
    def phrases(self) -> PhraseTree:
        return PhraseTree.from_penn(self.tree or "")

    def surface(self, start: int, end: int) -> str:
        return " ".join(self.tokens[start:end])

    def entity(self, start: int, end: int, label: str, **details: Any) -> Entity:
        return Entity(start=start, end=end, label=label, **details)


@dataclass(frozen=True)
class Text(BaseRecord):
    """Untokenised text of any length. Offsets count Unicode code points."""

    offset_names = CHARACTER_OFFSETS

    text: str

    def _check(self) -> None:
        if not isinstance(self.text, str):
            raise GraphnerError("text must be a string.")
        limits.check_size(len(self.text), limits.TEXT_CHARACTERS, "characters in a text", "Split it.")

    @property
    def content(self) -> str:
        return self.text

    @property
    def whole_surface(self) -> str:
        return self.text

    def marks(self) -> list[markup.Mark]:
        return [markup.Mark(entity.parts, entity.label, entity.score) for entity in self.entities]

    def surface(self, start: int, end: int) -> str:
        return self.text[start:end]

    def entity(self, start: int, end: int, label: str, **details: Any) -> Entity:
        return Entity(start_char=start, end_char=end, label=label, **details)

    def trimmed(self, start: int, end: int) -> Span:
        """The span without white space at its edges, which a selection by mouse often takes in."""
        surface = self.text[start:end]
        core = surface.strip()
        start += surface.index(core)
        return (start, start + len(core)) if core else (start, end)


Record = Sentence | Text


def with_nesting(record: Record) -> list[Entity]:
    """The record's entities, with their text, depth and parent filled in."""
    entities = record.entities
    return [
        replace(entity, text=record.surface_of(entity.parts), depth=depth, parent=parent)
        for entity, (depth, parent) in zip(entities, nest([entity.parts for entity in entities]), strict=True)
    ]


class Entities(list[Entity]):
    """A list of entities that draws itself, under its text, in a notebook."""

    def __init__(self, entities: Iterable[Entity], record: Record) -> None:
        super().__init__(entities)
        self._record = record

    def _repr_html_(self) -> str:
        return self._record.with_entities(self)._repr_html_()
