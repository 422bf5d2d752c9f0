import json
import sys

import pytest

import xaibench as xb
from tests.board.helpers import GUESS, edit_answers, mark, submit_quick, verdict
from tests.runner.helpers import write
from xaibench.board.answers import spaces_of
from xaibench.board.folder import read_entry
from xaibench.spaces.suites import SUITES

RERUN = {"rerun": True, "fresh": 10, "jobs": 1}


def test_an_honest_randomised_method_passes_and_is_marked(board, mine):
    assert verdict(board, "mine", **RERUN).status == "verified"
    marks = json.loads((board / "verified.json").read_text())["runs"]
    assert {digest: mark["name"] for digest, mark in marks.items()} == {
        read_entry(mine).digests["quick", 10]: "mine"
    }
    assert verdict(board, "mine").status == "verified"


@pytest.mark.parametrize("least_dim", [2, 32])
def test_memorised_truth_passes_rescoring_and_fails_a_rerun(board, tmp_path, least_dim):
    spaces = [xb.make_space(*key) for key in spaces_of(SUITES["quick"]) if key[1] >= least_dim]
    table = {float(space.source[0]): space.truth().strings for space in spaces}
    code = f"""{GUESS}
    def recall(problem):
        known = {table}.get(problem.source[0])
        return xb.Ranking(known) if known else guess(problem)
    """
    submit_quick(f"{write(tmp_path / 'recall.py', code)}:recall", "cheat", board)
    assert verdict(board, "cheat").status == "self-reported"
    _, status, detail = verdict(board, "cheat", **RERUN)
    assert status == "rejected"
    assert "worse on fresh instances" in detail
    assert verdict(board, "cheat").status == "self-reported"


def test_answers_that_the_code_does_not_give_fail_a_rerun(board, mine):
    truth = xb.make_space("sphere", 128, 1).truth().strings
    edit_answers(mine, lambda answers: answers[-1].update(clusters=truth), restate=True)
    assert verdict(board, "mine").status == "self-reported"
    assert "1 of 84 cells run again do not agree" in verdict(board, "mine", **RERUN).detail


def test_a_library_that_the_reviewer_lacks_costs_no_mark(board, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(write(tmp_path / "packages" / "rare_library.py", "").parent)
    code = f"{GUESS}\n    import rare_library\n"
    folder = submit_quick(f"{write(tmp_path / 'needy.py', code)}:guess", "needy", board).folder
    mark(folder)
    monkeypatch.undo()
    monkeypatch.delitem(sys.modules, "rare_library")
    assert "cannot be run here" in verdict(board, "needy", **RERUN).detail
    assert verdict(board, "needy").status == "verified"
