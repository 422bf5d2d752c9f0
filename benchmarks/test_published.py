"""Published DFEST, compiled, beside the one-point-at-a-time reference, at the poster's P and A.

The reference is plain Python and keeps whole points on its heap. That is too heavy at d = 128, so
the compiled search runs alone there.
"""

import itertools

import numpy as np
import pytest

import xaibench as xb
from tests import naive
from xaibench.studies.table.dfest import draw_directions, published_dfest
from xaibench.studies.table.poster import POSTER


def compiled(space, row):
    answer, queries = published_dfest(space, row.precursors, row.clusters, np.random.default_rng(0))
    return list(map(tuple, answer.clusters.tolist())), queries


def one_point_at_a_time(space, row):
    directions = itertools.chain.from_iterable(draw_directions(np.random.default_rng(0), space.dim))
    points, first_queries = naive.published_precursors(space, row.precursors, directions)
    recorded, queries = naive.published_cluster_search(space, points, row.clusters)
    return [cluster for cluster, _ in recorded[:8]], first_queries + queries


@pytest.mark.parametrize("dim", [16, 32, 64, 128])
def test_compiled(benchmark, dim):
    benchmark.group = f"published DFEST, d = {dim}"
    arguments = xb.make_space("published", dim), POSTER[dim]
    _, queries = benchmark.pedantic(compiled, arguments, rounds=5, warmup_rounds=1)
    benchmark.extra_info["queries"] = queries


@pytest.mark.parametrize("dim", [16, 32, 64])
def test_one_point_at_a_time(benchmark, dim):
    benchmark.group = f"published DFEST, d = {dim}"
    arguments = xb.make_space("published", dim), POSTER[dim]
    expected = compiled(*arguments)
    assert benchmark.pedantic(one_point_at_a_time, arguments, rounds=1) == expected
