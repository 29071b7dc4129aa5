from itertools import combinations, permutations

from helpers import spans
from hypothesis import given
from hypothesis import strategies as st

from graphner.data.nesting import contained_pairs, count_crossing, nest


def cross(a, b):
    return a[0] < b[0] < a[1] < b[1] or b[0] < a[0] < b[1] < a[1]


def as_parts(positions):
    starts = sorted(each for each in positions if each - 1 not in positions)
    ends = sorted(each + 1 for each in positions if each + 1 not in positions)
    return tuple(zip(starts, ends, strict=True))


runs = spans.map(lambda spans: [frozenset(range(*span)) for span in spans])


@given(runs | st.lists(st.frozensets(st.integers(0, 5), min_size=1), max_size=8))
def test_the_parent_is_the_smallest_container(entities):
    places = nest(list(map(as_parts, entities)))
    for own, (depth, parent) in zip(entities, places, strict=True):
        around = [other for other in entities if own < other]
        if around:
            assert entities[parent] in around
            assert len(entities[parent]) == min(map(len, around))
            assert depth == places[parent][0] + 1
        else:
            assert (depth, parent) == (0, None)


@given(spans)
def test_crossing_and_contained_pairs_against_their_loop_twins(spans):
    assert count_crossing(spans) == sum(cross(a, b) for a, b in combinations(set(spans), 2))
    inside = [(a, b) for a, b in permutations(set(spans), 2) if a[0] <= b[0] and b[1] <= a[1]]
    assert sorted(contained_pairs(spans)) == sorted(inside)
