"""The entries that a board's site lists."""

from collections.abc import Collection
from pathlib import Path

from xaibench.board.checked import Checked, cells_of
from xaibench.board.documents import Rejected
from xaibench.board.entry import Entry, TrackKey
from xaibench.board.folder import entry_folders, read_entry
from xaibench.board.marks import read_marks
from xaibench.board.rescore import Rescorer
from xaibench.results.published import Published, read_published
from xaibench.spaces.suites import SUITES


def listed(board: Path) -> tuple[list[Checked], list[Rejected]]:
    """A board's entries, rescored, and the published ones that it lacks. Then the rejections."""
    folders, marks, rescorer = entry_folders(board), read_marks(board), Rescorer()
    entries, rejections = [], []
    for folder in folders:
        try:
            entries.append(rescorer.check(read_entry(folder), marks))
        except Rejected as rejection:
            rejections.append(rejection)
    names = {folder.name for folder in folders}
    tracks = {track for checked in entries for track in checked.cells}
    others = [each for each in read_published() if each.header.entry["name"] not in names]
    return entries + [_checked(published, tracks) for published in others], rejections


def _checked(published: Published, in_use: Collection[TrackKey]) -> Checked:
    """A published entry. It joins a suite that is a part of another only where that is in use."""
    cells, verified = {}, {}
    for suite in SUITES:
        for budget, run in published.runs(suite).items():
            if not SUITES[suite].part_of or (suite, budget) in in_use:
                cells[suite, budget] = cells_of(published.rows(suite, [budget]))
                if run.verified:
                    verified[suite, budget] = run.verified
    return Checked(Entry.model_validate(published.header.entry), cells, verified, published=True)
