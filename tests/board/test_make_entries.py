import subprocess
import sys

from tests.board.helpers import ANSWERS, ROOT, edit_entry, mark, verdict
from xaibench.board.folder import read_entry


def test_only_what_is_missing_or_of_another_version_is_made_and_verified(board, tmp_path):
    random, empty = board / "entries" / "random", board / "entries" / "empty"
    edit_entry(random, lambda e: e["method"].update(version="0"))
    mark(empty)
    before = (empty / ANSWERS).read_bytes()
    options = "random empty wachter --suites quick --budget-per-dim 10,1000 --jobs 1 --rerun"
    options += " --fresh 5 --leave-out random:1000 --leave-out empty:1000"
    command = [sys.executable, ROOT / "scripts" / "make_entries.py", *options.split()]
    done = subprocess.run(
        [*command, "--board", board, "--out", tmp_path / "site"], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Running") == 1
    assert verdict(board, "random").status == verdict(board, "empty").status == "verified"
    assert (empty / ANSWERS).read_bytes() == before
    assert [note.track for note in read_entry(random).entry.left_out] == [("quick", 1000)]
    assert "Too slow" in (board / "README.md").read_text("utf-8")
