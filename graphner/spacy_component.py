"""graphner as a spaCy pipeline component. spaCy imports this module at start-up, so it stays light."""

import io
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy
from spacy.language import Language
from spacy.pipeline.spancat import spancat_score
from spacy.tokens import Doc, SpanGroup
from spacy.training import Example
from spacy.util import minibatch

import graphner
from graphner.data.records import Entity, Text, with_nesting
from graphner.errors import GraphnerError

# What the parts of a split token take from it.
_INHERITED = ("tag", "pos", "morph", "ent_type", "ent_kb_id", "ent_id")


class GraphnerComponent:
    """Fills `doc.spans[spans_key]`, whose `attrs` list each span's score, depth and parent.

    The model tokenises `doc.text` as it was trained to. Where an entity ends inside one of spaCy's
    tokens, that token is split, so that a span is always exactly its entity. A spaCy span cannot have a
    gap, so the fragments of discontinuous entities go to a second group.
    """

    def __init__(
        self,
        model: str,
        *,
        spans_key: str,
        device: str,
        precision: str,
        threshold: float | None,
        overlap: str | None,
    ) -> None:
        # The folder stays the same if the program changes its directory before the first use.
        self.model = str(Path(model).resolve()) if Path(model).exists() else model
        self.spans_key = spans_key
        self._load_options: dict[str, Any] = {"device": device, "precision": precision}
        self._pipe_options: dict[str, Any] = {"threshold": threshold, "overlap": overlap}

    @cached_property
    def recognizer(self) -> graphner.Recognizer:
        """Loaded at first use: a saved pipeline has its own copy, and the first folder may be gone."""
        return graphner.load(self.model, **self._load_options)

    @property
    def labels(self) -> tuple[str, ...]:
        """Empty while the model is not at hand: `spacy.load` asks before it calls `from_disk`."""
        if "recognizer" not in vars(self) and not Path(self.model).is_dir():
            return ()
        try:
            return tuple(self.recognizer.labels)
        except GraphnerError:
            return ()

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        for docs in minibatch(stream, batch_size):
            found = self.recognizer.pipe([doc.text for doc in docs], **self._pipe_options)
            for doc, entities in zip(docs, found, strict=True):
                self._set_spans(doc, entities)
                yield doc

    def _set_spans(self, doc: Doc, entities: Sequence[Entity]) -> None:
        _split_tokens(doc, entities)
        if self.recognizer.manifest.schema.max_envelope:
            self._set_fragments(doc, [entity for entity in entities if entity.fragments])
            continuous = [entity for entity in entities if not entity.fragments]
            entities = with_nesting(Text(doc.text).with_checked_entities(continuous))
        spans = [doc.char_span(*entity.span, entity.label) for entity in entities]
        attrs = {
            "scores": [entity.score for entity in entities],
            "depths": [entity.depth for entity in entities],
            "parents": [entity.parent for entity in entities],
        }
        doc.spans[self.spans_key] = SpanGroup(doc, name=self.spans_key, spans=spans, attrs=attrs)

    def _set_fragments(self, doc: Doc, entities: Sequence[Entity]) -> None:
        numbered = [(number, entity, part) for number, entity in enumerate(entities) for part in entity.parts]
        spans = [doc.char_span(*part, entity.label) for _, entity, part in numbered]
        attrs = {
            "scores": [entity.score for _, entity, _ in numbered],
            "entities": [number for number, _, _ in numbered],
        }
        key = f"{self.spans_key}_fragments"
        doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs=attrs)

    def score(self, examples: Iterable[Example], **options: Any) -> dict[str, Any]:
        """The figures that `nlp.evaluate` gives for spaCy's own span categorizer."""
        return spancat_score(examples, **{**options, "spans_key": self.spans_key})

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.recognizer.save(path)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> GraphnerComponent:
        self.model = str(Path(path).resolve())
        self.recognizer = graphner.load(self.model, **self._load_options)
        return self

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        """The model's folder, as a zip archive."""
        content = io.BytesIO()
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(content, "w") as archive:
            self.to_disk(folder)
            for file in sorted(Path(folder).rglob("*")):
                if file.is_file():
                    archive.writestr(zipfile.ZipInfo(file.relative_to(folder).as_posix()), file.read_bytes())
        return content.getvalue()

    def from_bytes(self, content: bytes, *, exclude: Iterable[str] = ()) -> GraphnerComponent:
        # The folder lives as long as the component, because a model may read it again when it is saved.
        self._unpacked = tempfile.TemporaryDirectory()
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                archive.extractall(self._unpacked.name)
        except zipfile.BadZipFile:
            raise GraphnerError("these bytes are not a whole graphner component.") from None
        return self.from_disk(self._unpacked.name)


def _split_tokens(doc: Doc, entities: Sequence[Entity]) -> None:
    """Splits the tokens that an entity starts or ends in, and keeps what other components have found."""
    cuts = _cuts_by_token(doc, entities)
    if not cuts:
        return
    # spaCy's split leaves span groups pointing at the old tokens, gives new tokens the attributes of
    # those that stood in their place, and wipes the sentence starts if there is no parse.
    groups = {key: (dict(group.attrs), list(map(_described, group))) for key, group in doc.spans.items()}
    is_parsed = doc.has_annotation("DEP")
    sentence_starts = {token.idx: token.is_sent_start for token in doc}
    inside_sentence = False if len(doc) > 1 and doc.has_annotation("SENT_START") else None
    originals = [
        (token.idx, token.idx + len(token), token.lemma, {name: getattr(token, name) for name in _INHERITED})
        for token in (doc[index] for index in cuts)
    ]
    _retokenize(doc, cuts, is_parsed)
    if not is_parsed:
        # The split hangs parts on one another and leaves their edges unset, so `children` would read
        # outside the document. spaCy works them out only for a parse, so it gets one with no arcs.
        for label in (doc.vocab.strings.add("dep"), 0):
            doc.from_array(["HEAD", "DEP"], numpy.array([[0, label]] * len(doc), "uint64"))
    for start, end, lemma, inherited in originals:
        parts = doc.char_span(start, end)
        for part in parts:
            part.lemma = part.orth if lemma else 0
            for name, value in inherited.items():
                setattr(part, name, value)
        for child in list(parts[0].children):
            child.head = parts[-1]
    if not is_parsed:
        for token in doc:
            token.is_sent_start = sentence_starts.get(token.idx, inside_sentence)
    for key, (attrs, spans) in groups.items():
        doc.spans[key] = SpanGroup(
            doc, name=key, spans=[doc.char_span(**span) for span in spans], attrs=attrs
        )


def _cuts_by_token(doc: Doc, entities: Sequence[Entity]) -> dict[int, set[int]]:
    cuts: defaultdict[int, set[int]] = defaultdict(set)
    for start, end in (part for entity in entities for part in entity.parts):
        around = doc.char_span(start, end, alignment_mode="expand")
        for token, offset in ((around[0], start), (around[-1], end)):
            if token.idx < offset < token.idx + len(token):
                cuts[token.i].add(offset - token.idx)
    return cuts


def _described(span: Any) -> dict[str, Any]:
    """The arguments with which `char_span` makes it again."""
    offsets = {"start_idx": span.start_char, "end_idx": span.end_char}
    return {**offsets, "label": span.label, "kb_id": span.kb_id, "span_id": span.id}


def _retokenize(doc: Doc, cuts: dict[int, set[int]], is_parsed: bool) -> None:
    """The last part of a token takes its place in the tree, and the others hang on that part."""
    with doc.retokenize() as retokenizer:
        for index, offsets in cuts.items():
            token = doc[index]
            parts = [token.text[start:end] for start, end in pairwise([0, *sorted(offsets), len(token)])]
            last_part = (token, len(parts) - 1)
            head = last_part if token.head.i == index else token.head
            attrs = {"DEP": ["dep"] * len(offsets) + [token.dep_]} if is_parsed else {}
            retokenizer.split(token, parts, heads=[last_part] * len(offsets) + [head], attrs=attrs)


@Language.factory(
    "graphner",
    assigns=["doc.spans"],
    retokenizes=True,
    default_config={
        "spans_key": "sc",
        "device": "auto",
        "precision": "auto",
        "threshold": None,
        "overlap": None,
    },
    default_score_weights={"spans_sc_f": 1.0, "spans_sc_p": 0.0, "spans_sc_r": 0.0},
)
def make_component(
    nlp: Language,
    name: str,
    model: Any,
    spans_key: str,
    device: str,
    precision: str,
    threshold: float | None,
    overlap: str | None,
) -> GraphnerComponent:
    return GraphnerComponent(
        model, spans_key=spans_key, device=device, precision=precision, threshold=threshold, overlap=overlap
    )
