"""What the runner adds to the cost of its cells, and what a second worker gives back."""

import time

import pytest

import xaibench as xb

FAMILY, DIM, INSTANCES, METHODS = "funnel", 8, 1000, 5
# Five methods share each space, as in a bare run. One of them is the reference, empty.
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
