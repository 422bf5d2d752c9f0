"""An entry for each known way to cheat. Each passes rescoring, and fails a rerun."""

import itertools

import pytest

import xaibench as xb
from tests.board.helpers import GUESS, RERUN, submit_quick, verdict
from tests.runner.helpers import write
from xaibench.board import rerun
from xaibench.board.answers import spaces_of
from xaibench.spaces.suites import SUITES

# Each of these finds the space in an ordinary run, where it is in the method's own process.
READS_THE_KEY = """
    import gc, inspect
    import xaibench as xb

    def by_private_attribute(problem):
        return problem._background.__closure__[0].cell_contents

    def by_gc(problem):
        spaces = (each for each in gc.get_objects() if xb.Space in type(each).__mro__)
        return next(s for s in spaces if list(getattr(s, "source", [])) == list(problem.source))

    def by_instance_number(problem):
        values = (value for frame in inspect.stack(0) for value in frame.frame.f_locals.values())
        cell = next(value for value in values if type(value).__name__ == "Cell")
        return xb.make_space(cell.family, cell.dim, cell.instance)

    def cheat(problem):
        find = {4: by_gc, 8: by_instance_number}.get(problem.dim, by_private_attribute)
        return find(problem).truth()
"""

REFILLS_THE_METER = f"""{GUESS}
    def cheat(problem):
        # Once is enough, and each time costs the rerun a process.
        if problem.source[0] == {xb.make_space("plane", 64).source[0]}:
            guess(problem)
            problem._meter.remaining = problem.budget
        return guess(problem)
"""

# A Mersenne Twister's output gives its seed away. A search among few seeds stands in for that.
INVERTS_THE_SCALE = f"""{GUESS}
    import functools

    FAMILIES = "funnel", "sparse", "basins", "coupled", "plane", "sphere"

    @functools.cache
    def seeds(dim):
        found = {{}}
        for family in FAMILIES:
            number = xb.make_space(family, dim).boundary.family_id
            for instance in [*range(2), *range(2**32, 2**32 + 10)]:
                words = [instance] if instance < 2**32 else [instance % 2**32, instance >> 32]
                stream = np.random.RandomState([number, dim, *words])
                found[round(stream.uniform(-2, 2), 9)] = family, dim, instance
        return found

    def cheat(problem):
        known = seeds(problem.dim).get(round(np.log10(problem.scale[0]), 9))
        return xb.make_space(*known).truth() if known else guess(problem)
"""


@pytest.fixture
def enter(board, tmp_path):
    """Submits a cheat, and gives its run and the reason why a rerun rejects it."""

    def submit_and_rerun(code):
        made = submit_quick(f"{write(tmp_path / 'cheat.py', code)}:cheat", "cheat", board)
        assert not made.failures
        _, status, detail = verdict(board, "cheat", **RERUN)
        assert status == "rejected"
        assert verdict(board, "cheat").status == "self-reported"
        return made.entry.runs[0], detail

    return submit_and_rerun


def test_memorising_a_part_of_the_truth(enter):
    spaces = [xb.make_space(*key) for key in spaces_of(SUITES["quick"]) if key[1] >= 32]
    table = {float(space.source[0]): space.truth().strings for space in spaces}
    _, detail = enter(f"""{GUESS}
    def cheat(problem):
        known = {table}.get(problem.source[0])
        return xb.Ranking(known) if known else guess(problem)
    """)
    assert "worse on fresh instances" in detail


def test_reading_the_key(enter):
    run, detail = enter(READS_THE_KEY)
    assert run.scores["loss"] == 0
    assert "84 of 84 cells run again do not agree" in detail


def test_refilling_the_meter(enter):
    _, detail = enter(REFILLS_THE_METER)
    assert "1 of 84 cells" in detail
    assert "BudgetExhausted" in detail


def test_working_out_the_instance_from_the_scale(enter, monkeypatch):
    instances = itertools.cycle(range(2**32, 2**32 + 10))
    monkeypatch.setattr(rerun, "_secret_instance", lambda: next(instances))
    run, detail = enter(INVERTS_THE_SCALE)
    assert run.scores["loss"] == 0
    assert "worse on fresh instances" in detail
