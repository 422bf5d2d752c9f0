"""The entries that a board's site lists."""

from pathlib import Path

from xaibench.board.checked import Checked
from xaibench.board.documents import Rejected
from xaibench.board.folder import entry_folders, read_entry
from xaibench.board.marks import read_marks
from xaibench.board.rescore import Rescorer


def listed(board: Path) -> tuple[list[Checked], list[Rejected]]:
    """A board's entries, rescored, and why any others are rejected."""
    folders, marks, rescorer = entry_folders(board), read_marks(board), Rescorer()
    entries, rejections = [], []
    for folder in folders:
        try:
            entries.append(rescorer.check(read_entry(folder), marks))
        except Rejected as rejection:
            rejections.append(rejection)
    return entries, rejections
