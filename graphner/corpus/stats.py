"""Counts that describe a corpus."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from graphner.data.nesting import count_crossing, nest
from graphner.data.records import Record, Sentence


def corpus_stats(records: Iterable[Record]) -> dict[str, Any]:
    """`sentences` counts records of either kind, and `texts` those of them that are not tokenised.

    A text with no doc_id is a document by itself. Lengths are in tokens, or in characters for texts.
    """
    names = (
        "sentences texts documents unlabelled tokens characters entities nested discontinuous crossing_pairs"
    )
    counts = dict.fromkeys([*names.split(), "longest_sentence", "longest_entity"], 0)
    labels: Counter[str] = Counter()
    depths: Counter[int] = Counter()
    documents = set()
    for record in records:
        spans = [entity.span for entity in record.entities]
        content = record.content
        counts["sentences"] += 1
        counts["unlabelled"] += record.annotated == ()
        if isinstance(record, Sentence):
            counts["tokens"] += len(content)
        else:
            counts["texts"] += 1
            counts["characters"] += len(content)
            counts["documents"] += record.document is None
        counts["entities"] += len(spans)
        counts["discontinuous"] += sum(bool(entity.fragments) for entity in record.entities)
        counts["crossing_pairs"] += count_crossing(spans)
        counts["longest_sentence"] = max(counts["longest_sentence"], len(content))
        counts["longest_entity"] = max([counts["longest_entity"], *(end - start for start, end in spans)])
        labels.update(entity.label for entity in record.entities)
        depths.update(depth for depth, _ in nest([entity.parts for entity in record.entities]))
        documents.add(record.document)
    counts["nested"] = counts["entities"] - depths[0]
    counts["documents"] += len(documents - {None})
    return counts | {
        "labels": dict(labels.most_common()),
        "depths": {str(depth): depths[depth] for depth in sorted(depths)},
    }
