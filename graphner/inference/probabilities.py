"""What a model believes of a record's spans, before any is chosen as an entity."""

from collections.abc import Iterable, Iterator

from graphner.data.nesting import Parts
from graphner.data.records import Record
from graphner.decoding.pooling import Pooled, pool
from graphner.inference.pipeline import scored_documents
from graphner.inference.recognizer import Recognizer

# The probability of each likely label of each likely entity, by its record's offsets. It is not calibrated.
Beliefs = dict[Parts, dict[str, float]]

_LEAST_PROBABILITY = 0.02


def pooled_documents(
    recognizer: Recognizer, records: Iterable[Record], least: float = _LEAST_PROBABILITY
) -> Iterator[list[tuple[Record, list[Pooled]]]]:
    """Each document's records with their candidates down to the probability `least`, lazily and in order."""
    decision = recognizer.decision._replace(threshold=least, slope=1.0, intercept=0.0, discontinuous=None)
    for document in scored_documents(records, recognizer.scorer, recognizer.manifest.schema, decision):
        yield [(record, own) for (record, _), own in zip(document, pool(document, decision), strict=True)]


def beliefs_of(recognizer: Recognizer, pooled: Iterable[Pooled]) -> Beliefs:
    """Without the spans that the model rules out by their ends."""
    return {
        each.candidate.offsets: each.probabilities
        for each in pooled
        if each.candidate.boundary >= recognizer.decision.boundary
    }
