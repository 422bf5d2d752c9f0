"""The measures beside the plain ways to the same figures."""

import numpy as np
import pytest
from sklearn.metrics import ndcg_score

import xaibench as xb
from tests import naive


@pytest.mark.parametrize("by", ["xaibench", "plain"])
@pytest.mark.parametrize(("dim", "k"), [(3, 1), (100, 8), (1000, 8), (100, 500)])
def test_ranking_loss(benchmark, dim, k, by):
    benchmark.group = f"ranking loss d={dim} k={k}"
    key, answer = (xb.make_space("funnel", dim, instance).truth(k) for instance in (2000, 2001))
    if by == "plain":
        benchmark.pedantic(naive.ranking_loss, (key.clusters.tolist(), answer.clusters.tolist()))
    else:
        benchmark.pedantic(xb.ranking_loss, (key, answer), rounds=5)


@pytest.mark.parametrize("by", ["xaibench", "sklearn"])
@pytest.mark.parametrize(("dim", "rows"), [(3, 10), (100, 10), (1000, 10), (100, 1000)])
def test_stability(benchmark, dim, rows, by):
    benchmark.group = f"stability d={dim} rows={rows}"
    reference, *perturbed = np.random.default_rng(0).random((1 + rows, dim))

    def with_sklearn(reference, perturbed):
        return min(ndcg_score([reference], [row]) for row in perturbed)

    function = with_sklearn if by == "sklearn" else xb.stability_score
    benchmark.pedantic(function, (reference, np.array(perturbed)), rounds=3, warmup_rounds=1)
