import shutil

import pytest

from tests.board.helpers import GUESS, submit_quick
from tests.runner.helpers import write


@pytest.fixture(scope="session")
def pristine(tmp_path_factory):
    root = tmp_path_factory.mktemp("pristine")
    submit_quick(f"{write(root / 'guess.py', GUESS)}:guess", "mine", root / "leaderboard")
    for name in ("random", "empty"):
        submit_quick(name, name, root / "leaderboard")
    return root / "leaderboard"


@pytest.fixture
def board(pristine, tmp_path):
    """A board with the entries mine, random and empty."""
    return shutil.copytree(pristine, tmp_path / "leaderboard")


@pytest.fixture
def mine(board):
    return board / "entries" / "mine"
