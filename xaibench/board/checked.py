"""An entry whose answers have been scored: all that the site and the README need."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from xaibench.board.entry import Entry, StatedRun, TrackKey
from xaibench.results.records import Row, scores_of
from xaibench.scoring.scores import SCORES

# ``order`` is the number of features that the nearest true cluster moves.
CELL = np.dtype(
    [(name, float) for name in SCORES]
    + [("order", int), ("failed", bool), ("queries", int), ("seconds", float)]
)
# A record for each space of a suite, in the order of ``spaces_of``.
Cells: TypeAlias = NDArray[np.void]


@dataclass(frozen=True)
class Checked:
    """An entry that passed rescoring.

    Attributes:
        cells: The scored cells of each run that is not outdated.
        verified: The date of each run's mark, for the runs that have one.
        published: Whether it came with the package, and has no folder on this board.
    """

    entry: Entry
    cells: dict[TrackKey, Cells]
    verified: dict[TrackKey, str] = field(default_factory=dict)
    published: bool = False

    @property
    def current(self) -> list[StatedRun]:
        return [run for run in self.entry.runs if run.track in self.cells]

    @property
    def outdated(self) -> list[StatedRun]:
        """The runs on an older revision of their suite, which cannot be rescored."""
        return [run for run in self.entry.runs if run.track not in self.cells]


def cells_of(rows: Iterable[Row]) -> Cells:
    """The cells of rows that are already scored."""
    records = [
        (*scores_of(row), row["order"], row["status"] != "ok", row["queries"], row["seconds"])
        for row in rows
    ]
    return np.array(records, dtype=CELL)
