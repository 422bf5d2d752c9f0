"""The flips seen so far, and which of them are worth a line of the answer."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.clusters import first_occurrences
from xaibench.core.compiled import inlined, kernel
from xaibench.explanation.grid import Grid

# Two answers say the same if their directions have a greater cosine than the first of these, or
# than the second if the farther one has at most half as many changes.
_ALIKE, _SAME = 0.95, 0.99
# Answers may have this share of their features in common: the first, unless that leaves too few.
_MOST_SHARED = (0.5, 0.67)
# A flip adds nothing if it makes all the changes of a nearer one, by this share of each or more.
_AS_FAR = 0.9
_KEPT_PER_LEADER = 20
_NEAR_MISSES = 8


class Pool:
    """Keeps the nearest flip seen for each set of changes.

    Attributes:
        leaders: Up to ``count`` flips, nearest first, none of them a near copy of a nearer one.
        distances: Their distances.
        order: The most features that a flip may change.
        slack: A near copy with fewer changes takes a leader's place if it is farther by no more
            than this share.
    """

    def __init__(self, grid: Grid, count: int, order: int, slack: float = 0.0) -> None:
        self.slack = slack
        self._grid, self._count, self.order = grid, count, order
        self.clear()

    def clear(self) -> None:
        self._points = self.leaders = np.zeros((0, self._grid.dim))
        self.distances: Floats = np.zeros(0)

    @property
    def nearest(self) -> float:
        return float(self.distances.min(initial=np.inf))

    @property
    def bar(self) -> float:
        """A flip must be nearer than this to become a leader."""
        return float(self.distances[-1]) if len(self.leaders) == self._count else np.inf

    def add(self, flips: Floats) -> None:
        grid = self._grid
        orders = (flips != grid.source).sum(axis=1)
        points = np.vstack([self._points, flips[(orders > 0) & (orders <= self.order)]])
        distances = grid.distances(points)
        nearest_first = np.argsort(distances, kind="stable")
        lengths = grid.lengths(points[nearest_first])
        firsts = first_occurrences(np.sign(lengths).astype(np.int8))
        points, distances = points[nearest_first[firsts]], distances[nearest_first[firsts]]
        for most_shared in _MOST_SHARED:
            chosen = _distinct(lengths[firsts], distances, self._count, most_shared, self.slack)
            if len(chosen) == self._count:
                break
        self.leaders, self.distances = points[chosen], distances[chosen]
        # A flip with few changes is the likeliest to stand in for a leader that drops out.
        merit = distances * (points != grid.source).sum(axis=1)
        merit[chosen] = 0
        self._points = points[np.argsort(merit, kind="stable")[: _KEPT_PER_LEADER * self._count]]


class NearMisses:
    """Points that are nearer than any flip and came closest to flipping, each by other changes."""

    def __init__(self, grid: Grid, pool: Pool) -> None:
        self._grid, self._pool = grid, pool
        self.points, self._margins = np.zeros((0, grid.dim)), np.zeros(0)

    def add(self, points: Floats, margins: Floats) -> None:
        grid, pool = self._grid, self._pool
        points, margins = np.vstack([self.points, points]), np.append(self._margins, margins)
        kept = np.flatnonzero(grid.distances(points) < 0.95 * pool.nearest)
        kept = kept[(points[kept] != grid.source).sum(axis=1) <= pool.order]
        kept = kept[np.argsort(-margins[kept], kind="stable")[: 25 * _NEAR_MISSES]]
        changes = np.sign(points[kept] - grid.source).astype(np.int8)
        kept = kept[first_occurrences(changes)[:_NEAR_MISSES]]
        self.points, self._margins = points[kept], margins[kept]


@kernel
def _distinct(
    lengths: Floats, distances: Floats, count: int, most_shared: float, slack: float
) -> Integers:
    """Go through the flips, nearest first, and take each that says something new."""
    chosen, ties_until, found = np.empty(count, np.int64), np.empty(count), 0
    for row in range(len(lengths)):
        if found == count and distances[row] > ties_until[-1]:
            break
        fresh = found < count
        for place in range(found):
            other = chosen[place]
            product = distances[row] * distances[other]
            if _is_near_copy(lengths[row], lengths[other], product, most_shared):
                ties = distances[row] <= ties_until[place]
                if ties and np.count_nonzero(lengths[row]) < np.count_nonzero(lengths[other]):
                    chosen[place] = row
                fresh = False
                break
        for other in range(row if fresh else 0):
            if _goes_past(lengths[row], lengths[other]):
                fresh = False
                break
        if fresh:
            chosen[found], ties_until[found] = row, distances[row] * (1 + slack)
            found += 1
    return np.sort(chosen[:found])


@inlined
def _is_near_copy(
    moves: Floats, nearer: Floats, product_of_distances: float, most_shared: float
) -> bool:
    """Whether they change mostly the same features, or point the same way."""
    own = other = shared = 0
    dot = 0.0
    for feature in range(len(moves)):
        own += int(moves[feature] != 0)
        other += int(nearer[feature] != 0)
        shared += int(moves[feature] * nearer[feature] != 0)
        dot += moves[feature] * nearer[feature]
    cosine = dot / product_of_distances
    if shared > most_shared * max(own, other) and cosine > 0:
        return True
    return cosine > (_ALIKE if 2 * own > other else _SAME)


@inlined
def _goes_past(moves: Floats, nearer: Floats) -> bool:
    """Whether it makes every change of the nearer flip, and about as far or farther."""
    for feature in range(len(moves)):
        if moves[feature] * nearer[feature] < _AS_FAR * nearer[feature] ** 2:
            return False
    return True
