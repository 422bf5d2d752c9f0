"""What dfest and the local search know about each ray. All their queries go through here."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from xaibench.core.arrays import Clusters, Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.core.problem import Problem

LOW, HIGH, GUESS, NEXT, STRIDE = range(5)


class Spent(Exception):
    """The search may query no more for now."""


class Ledger:
    """Clusters by id, each with a *bracket*: two distances between which its ray flips.

    A ray did not flip at ``low``, and did at ``high``. The ledger takes each ray to flip at most
    once, so it never asks about a distance outside the bracket. ``guess`` is the estimate by which
    rays are ranked. A ray that cannot flip has an infinite ``low`` and ``guess``.

    Brackets are narrowed by exponential search. Each query goes one *stride* on from the last, and
    the stride doubles, until halving the bracket would be the shorter move. So a good first query
    saves most of a bisection.

    Args:
        batch: How many rows a call should carry, since a call costs more than a row.
        max_calls: The most calls that the problem may have had at the end.
    """

    def __init__(self, problem: Problem, batch: int = 1, max_calls: float = math.inf) -> None:
        self.problem = problem
        self.batch = batch
        self._kept_rows = 0
        self._call_limit = max_calls
        self._frame = np.array([problem.source, problem.scale])
        self._ids: dict[bytes, int] = {}
        self._key = np.dtype((np.void, problem.dim))
        self.clusters: Clusters = np.zeros((0, problem.dim), dtype=np.int8)
        self.table: Floats = np.zeros((5, 0))
        self._grow(256)

    def __len__(self) -> int:
        return len(self._ids)

    @property
    def available(self) -> int:
        """The rows that may still be spent."""
        problem = self.problem
        return problem.remaining - self._kept_rows if problem.calls < self._call_limit else 0

    @contextmanager
    def keeping(self, rows: int, share_of_calls: float = 0.0) -> Iterator[None]:
        """Run a block, but stop it when only these rows, or this share of the calls, are left."""
        outer = self._kept_rows, self._call_limit
        self._kept_rows += rows
        made = self.problem.calls
        self._call_limit = made + (self._call_limit - made) * (1 - share_of_calls)
        try:
            yield
        except Spent:
            pass
        finally:
            self._kept_rows, self._call_limit = outer

    def add(self, clusters: Clusters) -> Integers:
        """The id of each cluster, new or known."""
        known, before = self._ids, len(self)
        keys: list[Any] = np.ascontiguousarray(clusters).view(self._key).ravel().tolist()
        ids = np.array([known.setdefault(key, len(known)) for key in keys], dtype=np.int64)
        if len(self) > before:
            if len(self) > len(self.clusters):
                self._grow(2 * len(self))
            self.clusters[ids] = clusters
            _open(self.table, before, self.clusters[before : len(self)], self.problem.max_order)
        return ids

    def probe(self, ids: Integers, distance: float | Floats, stride: float | Floats) -> None:
        """Try each ray at a distance, unless its bracket already tells what would happen."""
        self.table[STRIDE, ids] = stride
        distances = np.empty(len(ids))
        distances[:] = distance
        self._query(*_undecided(self.table, ids, distances, self.problem.max_distance))

    def refine(self, ids: Integers) -> None:
        """Narrow each bracket with one call: by half, or by more when rows are cheap."""
        points = max(1, self.batch // len(ids))
        self._query(*_next_distances(self.table, ids, points, self.problem.max_distance))

    def measure(self, ids: Integers, width: float = 0.0, share: float = 0.0) -> None:
        """Narrow each bracket to an absolute width, or to a share of its distance."""
        while len(ids := _wider_than(self.table, ids, width, share)):
            self.refine(ids)

    def _query(self, ids: Integers, distances: Floats) -> None:
        if not len(ids):
            return
        affordable = self.available
        if affordable <= 0:
            raise Spent
        self._ask(ids[:affordable], distances[:affordable])
        if affordable < len(ids):
            raise Spent

    def _ask(self, ids: Integers, distances: Floats) -> None:
        labels = self.problem.predict(_points(self.clusters, ids, distances, self._frame))
        _record(self.table, ids, distances, labels, self.problem.label, self.problem.max_distance)

    def _grow(self, capacity: int) -> None:
        extra = capacity - len(self.clusters)
        self.clusters = np.vstack([self.clusters, np.zeros((extra, self.problem.dim), np.int8)])
        self.table = np.hstack([self.table, np.empty((5, extra))])
        self.low: Floats = self.table[LOW]
        self.high: Floats = self.table[HIGH]
        self.guess: Floats = self.table[GUESS]


class ProbabilityLedger(Ledger):
    """A ledger that compares rays by the probability of the source's class at one distance.

    That probability stands in for the flip distance, and one query closes its bracket. The same
    search therefore runs on it with no bisection at all.
    """

    def __init__(self, problem: Problem, batch: int, max_calls: float, distance: float) -> None:
        super().__init__(problem, batch, max_calls)
        self.distance = min(distance, problem.max_distance)

    def _ask(self, ids: Integers, distances: Floats) -> None:
        at = np.full(len(ids), self.distance)
        probabilities = self.problem.predict_proba(_points(self.clusters, ids, at, self._frame))
        self.table[:STRIDE, ids] = probabilities[:, self.problem.label]


@kernel
def _open(table: Floats, first: int, clusters: Clusters, max_order: int) -> None:
    """Give new rays the widest bracket, or mark them as ruled out by their order."""
    for row in range(len(clusters)):
        order = 0
        for sign in clusters[row]:
            order += sign != 0
        table[LOW, first + row] = 0.0 if 0 < order <= max_order else np.inf
        for field in (HIGH, GUESS, NEXT, STRIDE):
            table[field, first + row] = np.inf


@kernel
def _undecided(
    table: Floats, ids: Integers, distances: Floats, farthest: float
) -> tuple[Integers, Floats]:
    """Those of the rays and distances about which the brackets say nothing."""
    kept_ids, kept_distances = np.empty_like(ids), np.empty_like(distances)
    count = 0
    for place, ray in enumerate(ids):
        distance = min(distances[place], farthest)
        if table[LOW, ray] < distance < table[HIGH, ray]:
            kept_ids[count], kept_distances[count] = ray, distance
            count += 1
    return kept_ids[:count], kept_distances[:count]


@kernel
def _wider_than(table: Floats, ids: Integers, width: float, share: float) -> Integers:
    wide = np.empty_like(ids)
    count = 0
    for ray in ids:
        if table[HIGH, ray] - table[LOW, ray] > max(width, share * table[LOW, ray], 1e-12):
            wide[count] = ray
            count += 1
    return wide[:count]


@kernel
def _next_distances(
    table: Floats, ids: Integers, points: int, farthest: float
) -> tuple[Integers, Floats]:
    """Evenly spaced distances, centred on each ray's next query and inside its bracket."""
    repeated, distances = np.empty(len(ids) * points, np.int64), np.empty(len(ids) * points)
    for place, ray in enumerate(ids):
        centre = min(table[NEXT, ray], farthest)
        spread = min(centre - table[LOW, ray], table[HIGH, ray] - centre)
        for point in range(points):
            distance = centre + spread * (2 * (point + 1) / (points + 1) - 1)
            repeated[place * points + point] = ray
            distances[place * points + point] = min(distance, farthest)
    return repeated, distances


@kernel
def _points(clusters: Clusters, ids: Integers, distances: Floats, frame: Floats) -> Floats:
    rows = np.empty((len(ids), clusters.shape[1]))
    for row, ray in enumerate(ids):
        order = 0
        for feature in range(clusters.shape[1]):
            order += clusters[ray, feature] != 0
        step = distances[row] / np.sqrt(order)
        for feature in range(clusters.shape[1]):
            move = step * clusters[ray, feature]
            rows[row, feature] = frame[0, feature] + frame[1, feature] * move
    return rows


@kernel
def _record(
    table: Floats, ids: Integers, distances: Floats, labels: Integers, label: int, farthest: float
) -> None:
    """Update the brackets. A ray's distances come in rising order, so its first flip wins."""
    for place, ray in enumerate(ids):
        distance, stride = distances[place], table[STRIDE, ray]
        if not table[LOW, ray] < distance < table[HIGH, ray]:
            continue
        if labels[place] != label:
            table[HIGH, ray] = distance
            table[NEXT, ray] = max(distance - stride, (table[LOW, ray] + distance) / 2)
        elif distance < farthest:
            table[LOW, ray] = distance
            table[NEXT, ray] = min(distance + stride, (distance + table[HIGH, ray]) / 2)
        else:
            table[LOW, ray] = table[NEXT, ray] = np.inf
        table[STRIDE, ray] = 2 * stride
        # A ray that has flipped at every query is ranked at the nearest of them, and no nearer.
        table[GUESS, ray] = table[NEXT, ray] if table[LOW, ray] > 0 else distance
