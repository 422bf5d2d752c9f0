"""A built-in method gives the answers of its committed entry, unless its version has risen."""

import functools
import itertools
import random
from pathlib import Path

import pytest

import xaibench as xb
from xaibench.board.answers import space_of
from xaibench.board.folder import read_entry
from xaibench.core.model import covers
from xaibench.methods.registry import METHODS, require_installed
from xaibench.scoring.ideal_slopes import ideal_slopes
from xaibench.spaces.registry import build_space
from xaibench.spaces.suites import SUITES

ENTRIES = Path(__file__).parents[2] / "leaderboard/entries"
PUBLISHED = [name for name in SUITES if name != "quick"]
CELLS_A_RUN = 12
# Another CPU rounds differently, which settles a near-tie the other way in about 1 cell in 100.
MOST_CHANGED = 1 / 12

space_at = functools.cache(build_space)


def is_quick(cell, budget_per_dim):
    return cell["dim"] >= 4 and budget_per_dim * cell["dim"] ** 2 <= 110_000


def answer(name, space, budget):
    if METHODS[name].reads_key:
        return ideal_slopes(space).strings[:8], 0
    problem = space.problem(budget)
    return xb.get_method(name)(problem).strings[: problem.k], budget - problem.remaining


@pytest.mark.parametrize("name", METHODS)
def test_an_entry_has_the_methods_version_and_every_run_or_a_reason(name):
    entry = read_entry(ENTRIES / name).entry
    assert entry.method.version == METHODS[name].version, "Run scripts/make_entries.py."
    able = [suite for suite in PUBLISHED if covers(SUITES[suite].access, METHODS[name].needs)]
    tracks = {each.track for each in (*entry.runs, *entry.left_out)}
    assert tracks == set(itertools.product(able, [10, 100, 1000]))
    assert all(run.is_current for run in entry.runs)


@pytest.mark.parametrize(
    ("name", "suites"),
    [
        pytest.param(name, suites, id=f"{name}-{'-'.join(suites)}")
        for name in METHODS
        for suites in (("standard", "soft"), ("trained", "gradient"))
        if covers(SUITES[suites[-1]].access, METHODS[name].needs)
    ],
)
def test_answers_change_only_with_the_version(name, suites):
    try:
        require_installed(name)
    except xb.InputError as error:
        pytest.skip(str(error))
    stored, tried, changed = read_entry(ENTRIES / name), 0, []
    for run in stored.entry.runs:
        if run.suite in suites and run.budget_per_dim <= 100:
            cells = [cell for cell in stored.answers_of(run) if is_quick(cell, run.budget_per_dim)]
            for cell in random.Random(run.label).sample(cells, CELLS_A_RUN):
                space = space_at(*space_of(cell), SUITES[run.suite].access)
                now = answer(name, space, run.budget_per_dim * space.dim)
                tried += 1
                if now != (cell["clusters"], cell["queries"]):
                    changed.append((run.label, *space_of(cell)))
    assert tried
    assert len(changed) <= MOST_CHANGED * tried, f"Raise the version of {name} in its registry."
