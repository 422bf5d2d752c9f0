"""Honest entries pass a rerun, on this CPU or another. test_cheats.py has the dishonest ones."""

import json
import shutil
import sys

import numpy as np
import pytest

import xaibench as xb
from tests.board.helpers import (
    ANSWERS,
    GUESS,
    RERUN,
    edit_answers,
    edit_entry,
    mark,
    submit_quick,
    verdict,
)
from tests.runner.helpers import write
from xaibench.board.answers import space_of
from xaibench.board.checked import CELL
from xaibench.board.folder import read_entry
from xaibench.board.marks import Marks
from xaibench.board.publish import rows_of
from xaibench.board.repeats import ALLOWANCE_ELSEWHERE, flattered_score
from xaibench.board.rerun import Rerunner, _sample
from xaibench.board.rescore import Rescorer
from xaibench.board.verify import verify


@pytest.fixture
def replayed(mine, monkeypatch):
    """Reruns give the answers that ``mine`` has now, with no process. Returns the runs tried."""
    stored, rescorer, tried = read_entry(mine), Rescorer(), []
    rows = rows_of(stored, rescorer.check(stored, Marks()), stored.entry.runs[0], rescorer)
    by_space = {space_of(row): row for row in rows}

    def run_again(rerunner, stored, run, spaces):
        tried.extend([run.track] if spaces else [])
        return [by_space[family, dim, instance % 2] for family, dim, instance in spaces]

    monkeypatch.setattr(Rerunner, "_run", run_again)
    return tried


def made_on_another_cpu(folder):
    edit_entry(folder, lambda e: e["runs"][0].update(cpu="Darwin apple-m2"))


def swap_last_two(answers, count):
    for answer in [answer for answer in answers if len(answer["clusters"]) == 8][-count:]:
        answer["clusters"][6:] = answer["clusters"][:5:-1]


def paste_truth(answers, count):
    for answer in answers[-count:]:
        answer["clusters"] = xb.make_space(*space_of(answer)).truth().strings


def test_an_honest_randomised_method_passes_and_is_marked(board, mine):
    assert verdict(board, "mine", **RERUN).status == "verified"
    marks = json.loads((board / "verified.json").read_text())["runs"]
    assert list(marks) == list(read_entry(mine).digests.values())
    assert verdict(board, "mine").status == "verified"


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_few_near_ties_may_fall_the_other_way(board, mine, replayed, elsewhere):
    edit_answers(mine, lambda answers: swap_last_two(answers, 4), restate=True)
    if elsewhere:
        made_on_another_cpu(mine)
    assert verdict(board, "mine", **RERUN).status == "verified"


def test_most_answers_must_agree(board, mine, replayed):
    edit_answers(mine, lambda answers: swap_last_two(answers, 9), restate=True)
    assert "9 of 84 cells run again do not agree" in verdict(board, "mine", **RERUN).detail


def test_one_edited_cell_is_caught_on_a_like_machine_and_costs_the_mark(board, mine, replayed):
    edit_answers(mine, lambda answers: paste_truth(answers, 1), restate=True)
    mark(mine)
    assert "favour the entry beyond chance" in verdict(board, "mine", **RERUN).detail
    assert verdict(board, "mine").status == "self-reported"


def test_three_are_caught_on_another_cpu_which_is_named_and_costs_no_mark(board, mine, replayed):
    edit_answers(mine, lambda answers: paste_truth(answers, 3), restate=True)
    made_on_another_cpu(mine)
    mark(mine)
    _, status, detail = verdict(board, "mine", **RERUN)
    assert status == "rejected"
    assert "the CPU was Darwin apple-m2" in detail
    assert verdict(board, "mine").status == "verified"


def test_wide_swings_in_both_directions_are_seldom_taken_for_edits():
    rng, alarms = np.random.default_rng(0), 0
    claimed, again = np.zeros((2, 40), CELL)
    for _ in range(1000):
        claimed["loss"], again["loss"] = rng.uniform(0, 0.5, (2, 40))
        alarms += flattered_score(claimed, again, "loss", ALLOWANCE_ELSEWHERE) is not None
    assert alarms <= 10


def test_a_sample_holds_each_stratums_best_cells():
    spaces = [(family, 2, instance) for family in "ab" for instance in range(20)]
    sample = _sample({space: space[2] for space in spaces}, 5)
    assert len(set(sample)) == len(sample) == 10
    assert {space for space in spaces if space[2] >= 18} < set(sample)


def test_a_rerun_can_be_limited(board, mine, replayed):
    run = read_entry(mine).entry.runs[0].model_dump() | {"budget_per_dim": 11}
    edit_entry(mine, lambda e: e["runs"].append(run))
    shutil.copy(mine / ANSWERS, mine / "answers/quick-11.jsonl.gz")
    assert list(verify(board, suites=["soft"], **RERUN)) == []
    assert verdict(board, "mine", budgets=[11], **RERUN).status == "verified"
    assert verdict(board, "mine").status == "self-reported"
    assert verdict(board, "mine", skip_verified=True, **RERUN).status == "verified"
    assert replayed == [("quick", 11), ("quick", 10)]


def test_a_library_that_the_reviewer_lacks_costs_no_mark(board, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path / "site-packages" / "rare_library.py", "").parent)
    code = f"{GUESS}\n    import rare_library\n"
    mark(submit_quick(f"{write(tmp_path / 'needy.py', code)}:guess", "needy", board).folder)
    monkeypatch.undo()
    monkeypatch.delitem(sys.modules, "rare_library")
    assert "cannot be run here" in verdict(board, "needy", **RERUN).detail
    assert verdict(board, "needy").status == "verified"
