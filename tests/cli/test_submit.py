import shutil

import pytest

from tests.board.helpers import ROOT
from tests.runner.helpers import xaibench


def test_the_example_goes_from_an_empty_folder_to_a_verified_row_in_a_clone(tmp_path):
    home, clone = tmp_path / "home", tmp_path / "clone"
    home.mkdir()
    shutil.copy(ROOT / "examples" / "linear_surrogate.py", home)
    options = "--name example --suite quick --budget-per-dim 10 --jobs 1"
    done = xaibench("submit", "linear_surrogate.py:linear_surrogate", *options.split(), cwd=home)
    assert done.returncode == 0, done.stderr
    assert xaibench("verify", cwd=home).stdout.startswith("self-reported  example")
    assert xaibench("leaderboard", cwd=home).returncode == 0
    assert ">example</a>" in (home / "site" / "index.html").read_text("utf-8")

    shutil.copytree(home / "leaderboard" / "entries", clone / "leaderboard" / "entries")
    shutil.rmtree(home)
    done = xaibench("verify", "example", "--rerun", "--fresh", 5, "--jobs", 1, cwd=clone)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("verified       example")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("random --name ../out", "cannot name an entry's folder"),
        ("random --name a --url file:///a", "not an http"),
        ("--name a", "Name the METHOD"),
    ],
)
def test_a_wrong_call_exits_with_2_and_writes_nothing(tmp_path, arguments, cause):
    done = xaibench("submit", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
