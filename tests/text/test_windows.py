from hypothesis import given
from hypothesis import strategies as st

from graphner.text.windows import lay_out, windows


@given(st.integers(1, 200), st.integers(1, 40))
def test_windows_hold_each_piece_once_with_context(length, size):
    layout = list(windows(length, size))
    assert [piece for _, owned in layout for piece in owned] == list(range(length))
    for seen, owned in layout:
        assert len(seen) <= size
        assert seen.start <= max(owned.start - size // 8, 0)
        assert seen.stop >= min(owned.stop + size // 8, length)


@given(st.lists(st.lists(st.integers(5, 99), min_size=1, max_size=30), min_size=1, max_size=8))
def test_each_word_is_pooled_from_exactly_its_pieces(words):
    layout = lay_out([words[:2], words[2:]], window=12, prefix=[1], suffix=[2])
    pooled = [[] for _ in words]
    for place, word in zip(layout.pooled, layout.words, strict=True):
        pooled[word].append(layout.ids[place])
    assert pooled == words
    start = 0
    for length in layout.window_lengths:
        assert (layout.ids[start], layout.ids[start + length - 1]) == (1, 2)
        start += length
    assert start == len(layout.ids)


@given(st.lists(st.text("xyz-", max_size=30), min_size=1, max_size=8))
def test_a_sentences_pieces_are_counted_as_they_are_laid_out(ner, words):
    tokenizer = ner.scorer.tokenizer
    assert tokenizer.count(words) == len(tokenizer.layout(words).ids)
