"""What a query costs through each interface, and what the record behind from_queries adds."""

import pytest

import xaibench as xb
from xaibench.core.nearest_flips import NearestFlips

DIM = 32


@pytest.mark.parametrize("record", ["with the record", "without it"])
@pytest.mark.parametrize("name", ["rays", "lime", "growing-spheres"])
def test_record(benchmark, monkeypatch, name, record):
    """``rays`` sends single rows, ``growing-spheres`` small batches and ``lime`` one large one."""
    benchmark.group = f"the record's cost to {name}"
    if record == "without it":
        monkeypatch.setattr(NearestFlips, "note", lambda *_: None)
    method, space = xb.get_method(name), xb.make_space("funnel", DIM, 2000)
    benchmark.pedantic(lambda: method(space.problem(100 * DIM)), rounds=20, warmup_rounds=1)


@pytest.mark.parametrize("interface", ["predict_proba", "as_estimator", "as_module"])
@pytest.mark.parametrize("rows", [1, 1000])
def test_interface(benchmark, rows, interface):
    benchmark.group = f"a query of {rows} rows"
    problem = xb.make_space("network", DIM, soft=True).problem(5_000_000)
    ask, X = problem.predict_proba, problem.rng.normal(problem.source, problem.scale, (rows, DIM))
    if interface == "as_estimator":
        ask = problem.as_estimator().predict_proba
    if interface == "as_module":
        X, ask = pytest.importorskip("torch").tensor(X), problem.as_module()
    benchmark.pedantic(ask, (X,), rounds=200, warmup_rounds=2)
