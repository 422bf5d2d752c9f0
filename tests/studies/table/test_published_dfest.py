import heapq
import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xaibench as xb
from tests import naive
from xaibench.studies.table import heap
from xaibench.studies.table.dfest import (
    Points,
    cluster_search,
    draw_directions,
    published_dfest,
    uniform_search,
)


def assert_same_search(space, precursors, wanted):
    """Compare every recorded cluster, not just the first 8, and its distance to the last bit."""
    answer, queries = cluster_search(space, precursors, wanted, k=wanted)
    rows = (precursors.clusters * precursors.stretches[:, None]).tolist()
    found = list(zip(map(tuple, answer.clusters.tolist()), answer.distances, strict=True))
    assert (found, queries) == naive.published_cluster_search(space, rows, wanted)
    return answer


@pytest.mark.parametrize(
    ("dim", "instance", "precursors", "wanted"),
    [
        (2, 0, 1000, 1000),
        (2, 5, 1, 1),
        (3, 1, 50, 100),
        (4, 0, 1000, 100),
        (7, 2, 300, 150),
        (8, 0, 500, 200),
        (16, 0, 100, 300),
        (32, 0, 2500, 60),
        (64, 3, 100, 25),
        (128, 0, 600, 10),
    ],
)
def test_both_stages_agree_with_one_point_at_a_time(dim, instance, precursors, wanted):
    space = xb.make_space("published", dim, instance)
    points, uniform_queries = uniform_search(
        space, precursors, draw_directions(np.random.default_rng(dim), dim)
    )
    directions = itertools.chain.from_iterable(draw_directions(np.random.default_rng(dim), dim))
    rows = (points.clusters * points.stretches[:, None]).tolist()
    assert (rows, uniform_queries) == naive.published_precursors(space, precursors, directions)
    recorded = assert_same_search(space, points, wanted)

    answer, queries = published_dfest(space, precursors, wanted, np.random.default_rng(dim))
    assert answer.strings == recorded.strings[:8]
    assert queries == uniform_queries + cluster_search(space, points, wanted)[1]


@pytest.mark.parametrize("stretch", [15.01, 15.2, 2000])
def test_a_point_that_cannot_shrink_and_one_that_always_can(stretch):
    space = xb.make_space("published", 6, 0)
    along = stretch * 2 / np.sqrt(np.count_nonzero(space.planted))
    answer = assert_same_search(space, Points(space.planted[None].copy(), np.array([along])), 20)
    assert answer.clusters[0].tolist() == space.planted.tolist()


def test_directions_have_the_published_odds():
    batches = itertools.islice(draw_directions(np.random.default_rng(0), 5), 20)
    directions = np.vstack(list(batches))
    for sign, share in ((-1, 0.25), (0, 0.5), (1, 0.25)):
        assert (directions == sign).mean(axis=0) == pytest.approx([share] * 5, abs=0.015)
    assert np.corrcoef(directions.T) == pytest.approx(np.eye(5), abs=0.03)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.none() | st.integers(0, 3), min_size=20, max_size=200))
def test_the_heap_leaves_ties_as_heapq_does(operations):
    priorities, items, expected = np.empty(200), np.empty(200, dtype=np.int64), []
    for item, priority in enumerate(operations):
        if priority is not None:
            heap.push(priorities, items, len(expected), float(priority), item)
            heapq.heappush(expected, naive.Waiting(priority, item))
        elif expected:
            heap.drop_first(priorities, items, len(expected))
            heapq.heappop(expected)
        assert items[: len(expected)].tolist() == [entry.value for entry in expected]
