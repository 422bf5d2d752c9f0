import shutil

import pytest

import xaibench as xb
from tests.board.helpers import ROOT, edit_entry, mark
from xaibench.board.answers import space_of
from xaibench.board.checked import cells_of
from xaibench.board.folder import read_entry
from xaibench.board.listing import listed
from xaibench.board.marks import read_marks
from xaibench.board.publish import header_of, publish
from xaibench.board.rescore import Rescorer, mean_scores
from xaibench.methods.registry import METHODS
from xaibench.results.published import load_leaderboard, read_published
from xaibench.results.records import scores_of
from xaibench.scoring.score import score
from xaibench.spaces.suites import SUITES

BOARD = ROOT / "leaderboard"
ADVICE = "Run scripts/publish_entries.py."


def without_times(rows):
    return {space_of(row): row | {"seconds": 0, "clusters": str(row["clusters"])} for row in rows}


@pytest.mark.parametrize("published", read_published(), ids=lambda each: each.path.name)
def test_what_ships_is_what_is_committed(published, rescorer):
    """The workflow verifies other people's entries, and publishes them once they are merged."""
    name = published.header.entry["name"]
    if name not in METHODS:
        pytest.skip("Not a built-in entry.")
    stored = read_entry(BOARD / "entries" / name)
    assert published.header == header_of(stored, read_marks(BOARD)), ADVICE
    for run in stored.entry.runs:
        rows = list(published.rows(run.suite, [run.budget_per_dim]))
        for row, answer in zip(rows, stored.answers_of(run), strict=True):
            assert answer.items() <= row.items()
        stated = {name: mean_scores(cells_of(rows))[name] for name in run.scores}
        assert stated == pytest.approx(run.scores, abs=2e-6)
        for row in rows[::41]:
            space = rescorer.space(run.suite, (row["family"], row["dim"], row["instance"]))
            assert scores_of(row) == pytest.approx(score(space, row["clusters"]), abs=1e-9)


@pytest.fixture(scope="module")
def rescorer():
    return Rescorer()


def test_every_built_in_entry_ships():
    committed = {folder.name for folder in (BOARD / "entries").iterdir()} & METHODS.keys()
    assert committed <= {each.header.entry["name"] for each in read_published()}, ADVICE


@pytest.mark.parametrize("suite", ["quick", "standard"])
def test_published_rows_are_those_of_a_run(suite):
    ran = xb.run("random", suite=suite, instances=2, jobs=0, progress=False)
    board = load_leaderboard(suite)
    assert len(board) == len(board.manifest.methods) * 42 * len(SUITES[suite].instances)
    assert not board.manifest.conflicts(ran.manifest)
    shipped = without_times(row for row in board.rows() if row["method"] == "random")
    for cell, row in without_times(r for r in ran.rows() if r["method"] == "random").items():
        assert shipped[cell] == pytest.approx(row)


def test_budgets_are_the_headline_or_those_asked_for():
    assert set(load_leaderboard("soft").frame["budget_per_dim"]) == {10}
    assert set(load_leaderboard("quick", [10, 1000]).frame["budget_per_dim"]) == {10, 1000}
    for wrong in (7, [100, 7], [], "100"):
        with pytest.raises(xb.InputError, match=r"\[10, 100, 1000\]"):
            load_leaderboard("quick", wrong)
    with pytest.raises(xb.InputError, match="Unknown suite"):
        load_leaderboard("hard")


def test_publishing_follows_every_change(board, mine, tmp_path):
    folder = tmp_path / "published"
    assert publish(board, folder) == ["empty", "mine", "random"]
    assert publish(board, folder) == []
    edit_entry(mine, lambda e: e.update(description="New"))
    mark(board / "entries" / "random")
    shutil.rmtree(board / "entries" / "empty")
    assert publish(board, folder) == ["mine", "random", "empty"]
    ours, random = (each.header for each in read_published(folder))
    assert (ours.entry["description"], ours.runs[0].verified) == ("New", None)
    assert random.runs[0].verified


def test_a_board_lists_its_own_entries_among_the_published(board):
    entries = {checked.entry.name: checked for checked in listed(board)[0]}
    assert [name for name in entries if not entries[name].published] == ["empty", "mine", "random"]
    lime = entries["lime"]
    assert {("quick", 10), ("standard", 100)} <= lime.cells.keys() & lime.verified.keys()
    assert ("quick", 100) not in lime.cells
    assert (lime.cells["quick", 10]["order"] == entries["mine"].cells["quick", 10]["order"]).all()
