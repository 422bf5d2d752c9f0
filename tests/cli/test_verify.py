import pytest

from tests.board.helpers import edit_entry, submit_quick
from tests.runner.helpers import xaibench


@pytest.mark.parametrize(
    ("change", "status", "word"),
    [({"revision": 0}, 0, "outdated"), ({"budget_per_dim": 1}, 1, "rejected")],
)
def test_exit_status(tmp_path, change, status, word):
    folder = submit_quick("empty", "empty", tmp_path).folder
    edit_entry(folder, lambda fields: fields["runs"][0].update(change))
    done = xaibench("verify", "--board", tmp_path)
    assert (done.returncode, done.stdout.split()[0]) == (status, word)


def test_a_name_cannot_leave_the_entries_folder(tmp_path):
    (tmp_path / "entries").mkdir()
    done = xaibench("verify", "..", "--board", tmp_path)
    assert done.returncode == 2
    assert "Unknown entry '..'" in done.stderr
