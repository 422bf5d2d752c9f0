"""The nearest flips among all the rows that a method has sent, kept in bounded memory."""

import threading

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.clusters import cluster_of, first_occurrences
from xaibench.core.compiled import kernel

# Small batches wait until they hold this many values, as sorting them one by one would be slow.
_WAITING_VALUES = 2**13
_ROWS_AT_ONCE = 64


class NearestFlips:
    """Keeps the nearest flipped row of each of the k nearest clusters."""

    def __init__(self, source: Floats, scale: Floats, label: int, k: int, max_order: int) -> None:
        self._source, self._scale = source, scale
        self._label, self._k, self._max_order = label, k, max_order
        self._rows, self._distances = np.zeros((0, len(source))), np.zeros(0)
        self._waiting_rows: list[bytes] = []
        self._waiting_outputs: list[float] = []
        self._lock = threading.Lock()

    def note(self, rows: Floats, outputs: Floats | Integers) -> None:
        """Take in rows, with the label or the probability of class 1 that each was given."""
        with self._lock:
            if rows.size >= _WAITING_VALUES:
                self._merge(rows, outputs.astype(np.float64))
                return
            self._waiting_rows.append(rows.tobytes())
            self._waiting_outputs += outputs.tolist()
            if len(self._waiting_outputs) * rows.shape[1] >= 8 * _WAITING_VALUES:
                self._merge_waiting()

    def rows(self) -> Floats:
        """The rows kept, nearest first."""
        with self._lock:
            self._merge_waiting()
            return self._rows.copy()

    def _merge_waiting(self) -> None:
        rows = np.frombuffer(bytearray().join(self._waiting_rows)).reshape(-1, len(self._source))
        self._merge(rows, np.array(self._waiting_outputs, dtype=np.float64))
        self._waiting_rows, self._waiting_outputs = [], []

    def _merge(self, rows: Floats, outputs: Floats) -> None:
        distances = _flip_distances(rows, outputs, self._source, 1 / self._scale, self._label)
        while True:
            kth = self._distances[-1] if len(self._distances) == self._k else np.inf
            nearer = np.flatnonzero(distances < kth)
            if not len(nearer):
                return
            # The nearest few usually fill the list, and so rule out all the others.
            count = max(_ROWS_AT_ONCE, len(nearer) // 8 * (kth < np.inf))
            nearer = nearer[np.argpartition(distances[nearer], min(count, len(nearer) - 1))[:count]]
            self._keep(np.vstack([self._rows, rows[nearer]]), distances[nearer])
            distances[nearer] = np.inf

    def _keep(self, rows: Floats, new_distances: Floats) -> None:
        distances = np.concatenate([self._distances, new_distances])
        nearest_first = np.argsort(distances, kind="stable")
        clusters = cluster_of((rows[nearest_first] - self._source) / self._scale, self._max_order)
        kept = nearest_first[first_occurrences(clusters)[: self._k]]
        self._rows, self._distances = rows[kept], distances[kept]


@kernel
def _flip_distances(
    rows: Floats, outputs: Floats, source: Floats, inverse_scale: Floats, label: int
) -> Floats:
    """Each row's distance from the source, or infinity if it does not flip."""
    distances = np.full(len(rows), np.inf)
    for row in range(len(rows)):
        if (outputs[row] > 0.5) != label:
            squared = 0.0
            for feature in range(rows.shape[1]):
                squared += ((rows[row, feature] - source[feature]) * inverse_scale[feature]) ** 2
            distances[row] = np.sqrt(squared)
    return distances
