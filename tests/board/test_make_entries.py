import subprocess
import sys

from tests.board.helpers import ROOT, edit_entry
from xaibench.board.folder import read_entry


def test_an_entry_is_made_again_with_a_budget_left_out(board, tmp_path):
    folder = board / "entries" / "random"
    edit_entry(folder, lambda e: e["runs"][0]["scores"].update(loss=0))
    options = "random --suites quick --budget-per-dim 5,1000 --leave-out random:1000 --jobs 1"
    command = [sys.executable, ROOT / "scripts" / "make_entries.py", *options.split()]
    command += ["--rerun", "--fresh", "5", "--board", board, "--out", tmp_path / "site"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "verified       random" in done.stdout
    assert [run.track for run in read_entry(folder).entry.runs] == [("quick", 5)]
    assert "random, quick at 1,000·d: left out" in (board / "README.md").read_text("utf-8")
