"""The kernels beside vectorised NumPy and beside reading the input, and truth beside predict."""

import numpy as np
import pytest

import xaibench as xb
from benchmarks.vectorised import predictor
from xaibench.spaces.registry import STANDARD_FAMILIES

SIZES = [
    *((dim, 100_000) for dim in (2, 3, 4, 8, 16, 32, 64, 128)),
    *((dim, 1) for dim in (3, 128, 1000)),
    (3, 1_000_000),
    (100, 1_000_000),
    (1024, 100_000),
]
families = pytest.mark.parametrize("family", STANDARD_FAMILIES)


def rows_of(space, count):
    return np.resize(space.background, (count, space.dim))


@pytest.mark.parametrize("by", ["xaibench", "numpy", "sum"])
@pytest.mark.parametrize(("dim", "count"), SIZES)
@families
def test_predict(benchmark, family, dim, count, by):
    benchmark.group = f"predict {family} d={dim} rows={count}"
    space = xb.make_space(family, dim, 2000)
    rows = rows_of(space, count)
    ours = space.problem(2**28 // dim).predict if count == 1 else space.predict
    assert (predictor(family, space)(space.background) == space.predict(space.background)).all()
    function = {"xaibench": ours, "numpy": predictor(family, space), "sum": np.sum}[by]
    benchmark.pedantic(function, (rows,), rounds=15, warmup_rounds=1, iterations=1 + 2000 // count)


@pytest.mark.parametrize(("dim", "k"), [(128, 8), (3, 1), (100, 1), (100, 500), (1000, 500)])
@families
def test_truth(benchmark, family, dim, k):
    benchmark.group = f"truth {family} d={dim} k={k}"

    def fresh():
        return (xb.make_space(family, dim, 2000), k), {}

    benchmark.pedantic(xb.Space.truth, setup=fresh, rounds=5, warmup_rounds=1)
