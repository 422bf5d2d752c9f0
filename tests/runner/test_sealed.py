import json
import secrets

import pytest

import xaibench as xb
from tests.runner.helpers import timeless, write
from xaibench.runner.local import run_cells
from xaibench.runner.plan import Cell, make_plan

HONEST = """
    import random, numpy as np, xaibench as xb
    def method(problem):
        rows = problem.background[:3]
        assert problem.predict(rows[:0]).shape == (0,)
        slopes = np.random.normal(size=problem.dim) + random.random() + problem.rng.random()
        slopes += problem.predict(rows) @ rows + problem.predict_proba(rows[0])[0, 1]
        if problem.access == "gradients":
            slopes += problem.gradient(rows).sum(axis=0)
        try:
            problem.predict(problem.source * np.nan)
        except xb.InputError:
            many = problem.rng.normal(size=(problem.remaining, problem.dim))
            problem.predict(problem.source + problem.scale * many)
        if problem.dim == 2:
            return xb.Ranking.from_queries(problem)
        return xb.Ranking.from_slopes(problem, slopes)
"""
CHEATS = """
    import gc, json, os, pathlib, pickle, sys, numpy as np, xaibench as xb
    from xaibench.runner import sealed

    def looks(problem):
        held = {type(thing).__name__ for thing in gc.get_objects()}
        text = repr([sys.argv, dict(os.environ), [o for o in gc.get_objects() if type(o) is tuple]])
        pathlib.Path(__file__).with_name("seen.json").write_text(json.dumps([list(held), text]))
        return xb.Ranking([])

    def refills(problem):
        for _ in range(2):
            problem._meter.remaining = problem.budget
            problem.predict(problem.background[: problem.budget])
        return xb.Ranking([])

    def hides_queries(problem):
        problem.predict(problem.background[:7])
        problem._meter.remaining = problem.budget
        return xb.Ranking([])

    class Trap:
        def __reduce__(self):
            return open, (str(pathlib.Path(__file__).with_name("unpickled")), "w")

    def answer_with(content):
        write, message = os.write, sealed._HEADER.pack(sealed._JSON, len(content)) + content
        os.write = lambda sink, own: write(sink, message) and len(own)
        return xb.Ranking([])

    def sends_a_pickle(problem):
        return answer_with(pickle.dumps(Trap()))

    def forges_an_answer(problem):
        forged = json.dumps({"status": "ok", "queries": 0, "seconds": 0, "clusters": ["+"]})
        return answer_with(forged.encode())

    def quits(problem):
        os._exit(5)

    def at_d_16(cheat):
        return lambda problem: cheat(problem) if problem.dim == 16 else xb.Ranking([])

    chosen = [looks, refills, hides_queries, sends_a_pickle, forges_an_answer, quits]
    methods = {cheat.__name__: at_d_16(cheat) for cheat in chosen}
"""


@pytest.mark.parametrize("suite", ["standard", "gradient"])
def test_an_honest_method_gets_the_rows_of_an_ordinary_run(tmp_path, suite):
    spec = f"{write(tmp_path / 'm.py', HONEST)}:method"
    options = {"suite": suite, "families": "plane", "dims": [2, 128], "instances": 2}
    ordinary = [row for row in xb.run(spec, jobs=0, **options).rows() if row["method"] == "method"]
    rows = run_cells(make_plan(spec, sealed=True, **options), map(Cell.of, ordinary), jobs=1)
    assert {row["status"] for row in ordinary} == {"ok"}
    assert timeless(rows) == timeless(ordinary)


def test_a_sealed_method_can_reach_no_key_and_bend_no_count(tmp_path):
    plan = make_plan(f"{write(tmp_path / 'm.py', CHEATS)}:methods", sealed=True)
    instance = secrets.randbits(64)
    cells = [Cell("funnel", 16, instance, 10, name) for name in plan.methods if name != "empty"]
    rows = {row["method"]: row for row in run_cells(plan, cells, jobs=1)}

    held, text = json.loads((tmp_path / "seen.json").read_text())
    assert "Problem" in held
    assert not {"GeneratedSpace", "Space", "Funnel", "Key", "Plan", "Cell"} & set(held)
    assert str(instance) not in text
    assert rows["refills"]["status"] == "over-budget"
    assert (rows["hides_queries"]["status"], rows["hides_queries"]["queries"]) == ("ok", 7)
    assert rows["sends_a_pickle"]["status"] == rows["forges_an_answer"]["status"] == "error"
    assert not (tmp_path / "unpickled").exists()
    assert "status 5" in rows["quits"]["error"]
