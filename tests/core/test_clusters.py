import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xaibench as xb
from tests import naive
from xaibench.core.alignment import best_aligned
from xaibench.core.clusters import all_clusters, count_clusters
from xaibench.core.viterbi import cheapest_on_chain

halves = st.integers(-8, 8).map(lambda value: value / 2)


@given(st.lists(halves, min_size=1, max_size=9))
def test_cluster_of_equals_the_definition_also_on_the_edges(offset):
    assert tuple(xb.cluster_of(offset)) == naive.cluster_of(offset)
    assert tuple(xb.cluster_of([offset, offset])[1]) == naive.cluster_of(offset)


@pytest.mark.parametrize("offsets", [[1, np.nan], [np.inf, 0], [[[1, 2]]], "ab", [[1, 2], [3]]])
def test_cluster_of_refuses_bad_offsets(offsets):
    with pytest.raises(xb.InputError, match="Offsets"):
        xb.cluster_of(offsets)


@pytest.mark.parametrize("max_order", [1, 2, 4, 9])
def test_all_clusters_up_to_an_order(max_order):
    expected = [c for c in naive.all_clusters(4) if np.count_nonzero(c) <= max_order]
    assert sorted(map(tuple, all_clusters(4, max_order).tolist())) == expected
    assert count_clusters(4, max_order) == len(expected)


@given(st.lists(halves, min_size=1, max_size=5), st.integers(1, 300), st.integers(1, 5))
def test_best_aligned_equals_enumeration_with_ties_and_zeros(direction, k, max_order):
    def alignment(cluster):
        return naive.dot(cluster, direction) / naive.norm(cluster)

    allowed = [c for c in naive.all_clusters(len(direction)) if np.count_nonzero(c) <= max_order]
    expected = sorted(map(alignment, allowed), reverse=True)[:k]
    found = xb.Ranking(best_aligned(np.array(direction), k, max_order)).clusters.tolist()
    assert list(map(alignment, found)) == pytest.approx(expected)


@given(st.integers(0, 1000), st.integers(2, 5), st.integers(1, 300))
def test_cheapest_on_chain_equals_enumeration(seed, dim, k):
    tables = np.random.default_rng(seed).integers(0, 6, (dim - 1, 3, 3)).astype(float)

    def cost(cluster):
        return sum(tables[j, cluster[j] + 1, cluster[j + 1] + 1] for j in range(dim - 1))

    found = xb.Ranking(cheapest_on_chain(tables, k)).clusters
    assert list(map(cost, found)) == sorted(map(cost, naive.all_clusters(dim)))[:k]
