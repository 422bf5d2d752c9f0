"""Each method's time for a query, over one instance of every family."""

import pytest

import xaibench as xb
from xaibench.spaces.registry import STANDARD_FAMILIES


@pytest.mark.parametrize("name", ["lime", "dfest", "dfest-plus"])
@pytest.mark.parametrize("dim", [8, 16, 32, 64, 128])
@pytest.mark.parametrize("budget_per_dim", [10, 100, 1000])
def test_method(benchmark, budget_per_dim, dim, name):
    benchmark.group = f"methods {budget_per_dim}·d d={dim}"
    method = xb.get_method(name)
    spaces = [xb.make_space(family, dim, 2000) for family in STANDARD_FAMILIES]

    def queries():
        problems = [space.problem(budget_per_dim * dim) for space in spaces]
        for problem in problems:
            method(problem)
        return sum(problem.budget - problem.remaining for problem in problems)

    benchmark.extra_info["queries"] = benchmark.pedantic(queries, rounds=2, warmup_rounds=1)
