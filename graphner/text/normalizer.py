"""The one form in which a model reads a text, however it was typeset."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from graphner.data.nesting import Span
from graphner.data.records import Sentence
from graphner.text import characters, lines, markup
from graphner.text.alignment import Alignment, Edit, edited
from graphner.text.capitals import Casing
from graphner.text.lines import Hyphenation

# Stored models name their steps, and learnt from them. A step that edits differently needs a new name.
_CHARACTER_STEPS = ("invisible", "variants", "composition", "punctuation")
STEPS = ("tags", "references", *_CHARACTER_STEPS, "links", "emphasis", "blank_lines", "hyphenation")

_FIXED_EDITS: dict[str, Callable[[str], Iterable[Edit]]] = {
    "tags": markup.tag_edits,
    "references": markup.reference_edits,
    "invisible": characters.invisible_edits,
    "variants": characters.variant_edits,
    "composition": characters.composition_edits,
    "punctuation": characters.punctuation_edits,
    "links": markup.link_edits,
    "emphasis": markup.emphasis_edits,
    "blank_lines": lines.blank_line_edits,
}
# No step edits ASCII text that has none of these.
_SIGNS_OF_TYPESETTING = "\n<&]*_`~"


class NormalText(NamedTuple):
    """A text in its normal form, with the alignment of each step that moved its characters."""

    text: str
    alignments: Sequence[Alignment] = ()

    def to_source(self, spans: list[Span]) -> list[Span]:
        for alignment in reversed(self.alignments):
            spans = alignment.spans(spans)
        return spans

    def from_source(self, spans: list[Span]) -> list[Span]:
        for alignment in self.alignments:
            spans = alignment.inverse().spans(spans)
        return spans


@dataclass(frozen=True)
class Normalizer:
    """`steps` are some of `STEPS`, in that order. With the defaults, a text stays as it is."""

    steps: Sequence[str] = ()
    hyphenation: Hyphenation = field(default_factory=Hyphenation)
    casing: Casing = field(default_factory=Casing)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        unknown = set(fields["steps"]).difference(STEPS)
        if unknown:
            raise KeyError(min(unknown))
        return cls(fields["steps"], Hyphenation(**fields["hyphenation"]), Casing(**fields["casing"]))

    def __call__(self, text: str) -> NormalText:
        if text.isascii() and not text.isupper() and not any(map(text.__contains__, _SIGNS_OF_TYPESETTING)):
            return NormalText(text)
        alignments = []
        for step in self.steps:
            if edits := list(self._edits(step, text)):
                text, alignment = edited(text, edits)
                if alignment.here:
                    alignments.append(alignment)
        return NormalText(self.casing.restored(text) if self.casing.spellings else text, alignments)

    def sentence(self, sentence: Sentence) -> Sentence:
        """Each token by itself, so only its characters change. A token in ASCII never does."""
        if not self.steps or "".join(sentence.tokens).isascii():
            return sentence
        tokens = [token if token.isascii() else self._token(token) for token in sentence.tokens]
        return sentence if tokens == sentence.tokens else sentence.respelt(tokens)

    def _token(self, token: str) -> str:
        normal = token
        for step in self.steps:
            if step in _CHARACTER_STEPS and (edits := list(self._edits(step, normal))):
                normal, _ = edited(normal, edits)
        return normal.replace(characters.ZERO_WIDTH_SPACE, "") or token

    def _edits(self, step: str, text: str) -> Iterable[Edit]:
        if step == "hyphenation":
            return self.hyphenation.edits(text)
        if step in _CHARACTER_STEPS and text.isascii():
            return ()
        return _FIXED_EDITS[step](text)
