"""Which words of a training corpus a model may store."""

from collections import Counter
from collections.abc import Hashable, Iterable


def widespread[Word: Hashable](words_of_records: Iterable[Iterable[Word]], min_records: int) -> set[Word]:
    """The words that occur in `min_records` records or more. Any other may be somebody's name."""
    counts: Counter[Word] = Counter()
    for words in words_of_records:
        counts.update(set(words))
    return {word for word, count in counts.items() if count >= min_records}
