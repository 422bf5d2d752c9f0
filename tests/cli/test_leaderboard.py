from tests.board.helpers import submit_quick
from tests.runner.helpers import write, xaibench


def test_a_rejected_entry_is_left_out_and_fails_the_command(tmp_path):
    submit_quick("empty", "empty", tmp_path)
    write(tmp_path / "entries" / "broken" / "entry.json", "{")
    done = xaibench("leaderboard", "--board", tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert "entry.json: is not valid JSON" in done.stderr
    assert "broken" not in (tmp_path / "out" / "index.html").read_text("utf-8")
    assert "[empty]" in (tmp_path / "README.md").read_text("utf-8")


def test_without_a_board_it_says_how_to_make_one(tmp_path):
    done = xaibench("leaderboard", cwd=tmp_path)
    assert done.returncode == 2
    assert "xaibench submit" in done.stderr
