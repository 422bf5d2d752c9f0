"""The search from start to end: rows of the data, rounds of refinement, rays, and last checks."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.explanation import guesses
from xaibench.explanation.columns import Columns
from xaibench.explanation.confirm import confirm
from xaibench.explanation.oracle import Oracle
from xaibench.explanation.pool import Pool
from xaibench.explanation.rays import search_rays
from xaibench.explanation.refine import Refiner
from xaibench.foreign.model import ForeignModel

# The budget pays for this many full rounds. Most searches end sooner.
_ROUNDS_IN_BUDGET = 12
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 40
_MOST_STARTS = 200
# They stand in for leaders that fail the last checks.
_SPARE_LEADERS = 2
# A change that brings an answer nearer by less than this share is not worth reading.
_SLACK = 0.001


@dataclass(frozen=True)
class Request:
    """What the user asked for.

    Attributes:
        order: The most features that one answer may change.
        data_is_free: Whether rows of the data that must be ruled out come on top of the budget.
    """

    k: int
    order: int
    target: Any
    budget: int
    data_is_free: bool
    seed: int


class Search:
    """One search for the nearest flips. Making it sends the first call, for the label of x."""

    def __init__(self, classifier: ForeignModel, columns: Columns, request: Request) -> None:
        self._grid = grid = columns.grid
        self._request = request
        rows = max(request.budget // _ROUNDS_IN_BUDGET, 4)
        count = min(max(rows // 5, min(request.budget // 4, 12)), _MOST_STARTS)
        self._data = _DataRows(columns, request.order)
        self._starts = self._data.starts(count)
        self.oracle = Oracle(classifier, columns, request.target, request.budget, self._starts)
        self._pool = Pool(grid, request.k + _SPARE_LEADERS, request.order, _SLACK)
        self._refiner = Refiner(grid, self.oracle, self._pool, rows, request.seed)

    def run(self) -> tuple[Floats, list[Any]]:
        """The answers, nearest first, and the model's label for each."""
        grid, pool, refiner, request = self._grid, self._pool, self._refiner, self._request
        self._first_round()
        self._refine(most_rounds=2)
        # Probabilities show the way in fewer calls than rays do. Without them, or where they have
        # led nowhere, the benchmark's own search finds which features to move.
        if not refiner.exhausted and not (refiner.guided and len(pool.leaders)):
            # Its batches grow with its budget, and on a wide table they would fill the memory.
            rows = min(self._spare() // 2, 8 * self.oracle.rows_in_a_call)
            search_rays(grid, refiner, pool, self._starts, rows, request.seed)
            refiner.resize(self._spare() // _ROUNDS_IN_BUDGET)
        while True:
            self._refine(_MOST_ROUNDS)
            leaders = pool.leaders
            answers = confirm(grid, self.oracle, pool, request.k, self._doubtful())
            if answers is not None:
                return answers
            # A row of the data may have flipped, and the first answer must be no farther at all.
            pool.slack = 0.0
            # If the probabilities misled, the true boundary is likely to be close by.
            refiner.suggest(guesses.scaled(grid, leaders, np.array([1.5, 1.15, 1.04, 1.01])))

    def _first_round(self) -> None:
        """It repeats the starts, to see whether the probabilities give the model's own labels."""
        oracle = self.oracle
        repeated = np.vstack([self._grid.source, self._starts])
        if oracle.trusting and self._spare() > 2 * len(repeated):
            reply = self._refiner.round(self._spare(), extra=repeated)
            if (reply.flips != np.append(False, oracle.sample_flips)).any():
                oracle.trusting = False
                self._pool.clear()
        self._pool.add(self._starts[oracle.sample_flips])

    def _refine(self, most_rounds: int) -> None:
        """Run rounds until they bring the nearest flip no nearer."""
        refiner, stalled = self._refiner, 0
        while refiner.rounds < most_rounds and self._spare() > 0:
            before = self._pool.nearest
            refiner.round(self._spare())
            stalled = stalled + 1 if 0.997 * before <= self._pool.nearest < np.inf else 0
            if refiner.rounds >= _FEWEST_ROUNDS and stalled >= refiner.patience:
                return
            if refiner.exhausted and not len(self._pool.leaders):
                return

    def _spare(self) -> int:
        """The rows that the search may spend, so that enough are left for the last checks."""
        budget, leaders = self._request.budget, self._pool.leaders
        checks = len(leaders) + int((leaders != self._grid.source).sum())
        # With no flip yet, one may still turn up in the data, and will need refining.
        kept = max(3 * checks, budget // 10) if len(leaders) else budget // 4
        return self.oracle.remaining - min(kept, budget // 3)

    def _doubtful(self) -> Floats:
        """Points that should not flip, since they are nearer than the first answer."""
        grid, pool = self._grid, self._pool
        rows = self._data.take_nearer_than(pool.nearest)
        if self._request.data_is_free:
            self.oracle.allow(len(rows))
        else:
            rows = rows[: max(self._spare(), self.oracle.remaining // 2, 0)]
        # The labels may change a little sooner than the probabilities said.
        shorter = guesses.scaled(grid, pool.leaders[: int(self.oracle.trusting)], np.array([0.99]))
        return np.vstack([shorter[grid.distances(shorter) < 0.995 * pool.nearest], rows])


class _DataRows:
    """The rows of the data, nearest first."""

    def __init__(self, columns: Columns, order: int) -> None:
        self._grid = grid = columns.grid
        self._points, self._order = columns.data, order
        self._distances = grid.distances(self._points)
        # Rows with gaps have no distance, and go last.
        self._nearest_first = np.argsort(self._distances, kind="stable")
        allowed = columns.matches_fixed() & (self._distances > 0)
        allowed &= ((self._points >= grid.low) & (self._points <= grid.high)).all(axis=1)
        allowed &= (self._points != grid.source).sum(axis=1) <= order
        self._untried = self._nearest_first[allowed[self._nearest_first]]

    def starts(self, count: int) -> Floats:
        """Mostly near rows, changed as little as it takes to make them allowed."""
        places = (np.linspace(0, 1, count) ** 3 * (len(self._points) - 1)).astype(np.int64)
        offsets = self._grid.offsets(self._points[self._nearest_first[np.unique(places)]])
        return self._grid.cut(self._grid.points(np.nan_to_num(offsets)), self._order)

    def take_nearer_than(self, distance: float) -> Floats:
        """The rows that would be allowed as answers, and have not been taken before."""
        count = np.searchsorted(self._distances[self._untried], distance)
        taken, self._untried = np.split(self._untried, [count])
        return self._points[taken]
