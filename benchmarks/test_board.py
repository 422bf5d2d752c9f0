"""Verifying and publishing a board, beside the plain ways to the same figures.

Every entry is a copy of one run of the standard suite. Nothing caches answers, so each copy costs
what a different entry would.
"""

import pytest

import xaibench as xb
from tests.board.helpers import EXAMPLE, copy_entry
from xaibench.board.answers import space_of
from xaibench.board.folder import entry_folders, read_entry
from xaibench.board.site import build
from xaibench.board.submit import submit
from xaibench.board.verify import verify


@pytest.fixture(scope="module", params=[1, 20])
def board(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("board")
    folder = submit(EXAMPLE, "entry", board=root, budgets=[10], jobs=0).folder
    for number in range(1, request.param):
        copy_entry(folder, f"entry{number}")
    return root


def rescore_each_alone(board):
    """A loop over ``xb.make_space`` and ``xb.score``, which builds every truth for every entry."""
    for folder in entry_folders(board):
        stored = read_entry(folder)
        for answer in stored.answers_of(stored.entry.runs[0]):
            xb.score(xb.make_space(*space_of(answer)), answer["clusters"])


def rescore(board):
    assert {verdict.status for verdict in verify(board)} == {"self-reported"}


def rescore_and_publish(board):
    assert not build(board, board / "site").rejections


@pytest.mark.parametrize("job", [rescore_each_alone, rescore, rescore_and_publish])
def test_board(benchmark, board, job):
    benchmark.group = f"a board of {len(entry_folders(board))} entries"
    benchmark.pedantic(job, (board,), rounds=1)
