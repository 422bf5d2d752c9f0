"""The nearest flips among all the rows that a method has sent, kept in bounded memory."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.clusters import cluster_of, first_occurrences
from xaibench.core.compiled import kernel

# Finding clusters row by row would be slow, so this many candidates are collected first.
_CANDIDATES = 128


class NearestFlips:
    """Keeps the nearest flipped row of each of the k nearest clusters. It is not thread-safe."""

    def __init__(self, source: Floats, scale: Floats, label: int, k: int, max_order: int) -> None:
        self._frame = np.array([source, 1 / scale])
        self._label, self._k, self._max_order = label, k, max_order
        # The first ``_count`` rows are in use. No row farther than ``_kth`` can be among the k.
        self._rows = np.empty((k + _CANDIDATES, len(source)))
        self._count, self._kth = 0, np.inf

    def note(self, rows: Floats, outputs: Floats | Integers) -> None:
        """Take in rows, with the label or the probability of class 1 that each was given."""
        if len(rows) == 1 and (outputs.item() > 0.5) == self._label:
            return  # The commonest query of a search need not pay for a call of the kernel.
        done = 0
        while done < len(rows):
            done, self._count = _collect(
                rows, outputs, done, self._label, self._frame, self._kth, self._rows, self._count
            )
            if self._count == len(self._rows):
                self._thin_out()

    def rows(self) -> Floats:
        """The rows kept, nearest first."""
        self._thin_out()
        return self._rows[: self._count].copy()

    def _thin_out(self) -> None:
        offsets = (self._rows[: self._count] - self._frame[0]) * self._frame[1]
        distances = np.sqrt(np.vecdot(offsets, offsets))
        nearest_first = np.argsort(distances, kind="stable")
        clusters = cluster_of(offsets[nearest_first], self._max_order)
        kept = nearest_first[first_occurrences(clusters)[: self._k]]
        self._count = len(kept)
        self._rows[: self._count] = self._rows[kept]
        if self._count == self._k:
            self._kth = float(distances[kept[-1]])


@kernel
def _collect(
    rows: Floats,
    outputs: Floats | Integers,
    start: int,
    label: int,
    frame: Floats,
    kth: float,
    collected: Floats,
    count: int,
) -> tuple[int, int]:
    """Append the rows from ``start`` on that flip nearer than ``kth``, until there is no room.

    Return the next row to look at, and the new count of collected rows.
    """
    for row in range(start, len(rows)):
        if (outputs[row] > 0.5) != label:
            squared = 0.0
            for feature in range(rows.shape[1]):
                squared += ((rows[row, feature] - frame[0, feature]) * frame[1, feature]) ** 2
            if squared < kth * kth:
                for feature in range(rows.shape[1]):
                    collected[count, feature] = rows[row, feature]
                count += 1
                if count == len(collected):
                    return row + 1, count
    return len(rows), count
