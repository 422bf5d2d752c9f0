"""What the runner adds to the cost of its cells, and what a second worker gives back."""

import time

import pytest

import xaibench as xb
from xaibench.runner.local import run_cells
from xaibench.runner.plan import make_plan

FAMILY, DIM, INSTANCES, METHODS = "funnel", 8, 1000, 5
# Five methods, as in a bare run. One of them is the reference, empty.
CHEAP = {f"random {number}": "random" for number in range(METHODS - 1)}


@pytest.mark.benchmark(group="5,000 cheap cells")
def test_plain_loop(benchmark):
    methods = [xb.get_method(name) for name in [*CHEAP.values(), "empty"]]

    def loop():
        spaces = (xb.make_space(FAMILY, DIM, instance) for instance in range(INSTANCES))
        for space in spaces:
            for method in methods:
                xb.score(space, method(space.problem(100 * DIM)))

    benchmark.pedantic(loop, rounds=3, warmup_rounds=1)


@pytest.mark.benchmark(group="5,000 cheap cells")
@pytest.mark.parametrize("jobs", [0, 1])
def test_runner(benchmark, jobs):
    options = {"families": FAMILY, "dims": DIM, "instances": INSTANCES, "progress": False}
    results = benchmark.pedantic(xb.run, (CHEAP,), options | {"jobs": jobs}, rounds=3)
    assert (len(results), results.failures) == (INSTANCES * METHODS, [])


def busy(problem):
    """A fifth of a second of processor time, however loaded the machine is."""
    end = time.process_time() + 0.2
    while time.process_time() < end:
        pass
    return xb.Ranking([])


@pytest.mark.benchmark(group="a long run")
@pytest.mark.parametrize("jobs", [1, 2])
def test_workers(benchmark, jobs):
    options = {"families": FAMILY, "dims": DIM, "instances": 200, "progress": False}
    results = benchmark.pedantic(xb.run, (busy,), options | {"jobs": jobs}, rounds=1)
    assert results.failures == []


@pytest.mark.benchmark(group="a tiny run")
@pytest.mark.parametrize("jobs", [1, 16])
def test_tiny_run(benchmark, jobs):
    options = {"families": FAMILY, "dims": DIM, "instances": 1, "progress": False}
    benchmark.pedantic(xb.run, ("random",), options | {"jobs": jobs}, rounds=3)


ONE_ROW_AT_A_TIME = '''
import numpy as np, xaibench as xb

def bare_loop(problem):
    """The worst case: nothing but queries."""
    offsets = problem.rng.normal(size=(problem.budget, problem.dim))
    for row in problem.source + problem.scale * offsets:
        problem.predict(row)
    return xb.Ranking([])

def random_search(problem):
    """About the least work that a real method does for each row."""
    best, nearest = [], problem.max_distance
    while problem.remaining:
        direction = problem.rng.normal(size=problem.dim)
        offset = direction * (0.9 * nearest / np.linalg.norm(direction))
        row = problem.source + problem.scale * offset
        if problem.predict(row)[0] != problem.label:
            best, nearest = [row], 0.9 * nearest
    return xb.Ranking.from_points(problem, best)
'''


@pytest.mark.parametrize("sealed", [False, True])
@pytest.mark.parametrize("method", ["bare_loop", "random_search"])
def test_sealed(benchmark, tmp_path, method, sealed):
    """``extra_info`` has the cost of a query alone, without starting and building spaces."""
    benchmark.group = f"one row at a time: {method}"
    (tmp_path / "rows.py").write_text(ONE_ROW_AT_A_TIME)
    plan = make_plan(f"{tmp_path / 'rows.py'}:{method}", suite="quick", sealed=sealed)
    cells = [cell for space in plan.spaces() for cell in plan.cells(space) if cell.method == method]
    rows = benchmark.pedantic(lambda: list(run_cells(plan, cells, jobs=1)))
    assert {row["status"] for row in rows} == {"ok"}
    seconds, queries = (sum(row[name] for row in rows) for name in ("seconds", "queries"))
    benchmark.extra_info["microseconds a query"] = round(1e6 * seconds / queries, 1)
    print(method, "sealed" if sealed else "ordinary", benchmark.extra_info)
