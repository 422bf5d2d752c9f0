"""Descents from starts that lie far from the optima already found."""

import math

import numpy as np

from xaibench.core.arrays import Clusters
from xaibench.search.descent import descend
from xaibench.search.ledger import Ledger
from xaibench.search.neighbours import steps_per_cluster
from xaibench.search.precursors import find_precursors

_SIGNS = np.array([-1, 0, 1], dtype=np.int8)
# A descent costs 2 to 10 rounds of trying every step. With this many left, its checks are full.
_THOROUGH_ROUNDS = 16


class Restarts:
    """Runs waves of descents, and remembers what they showed.

    Attributes:
        late_steps: How often a step has helped only after other steps were taken.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._problem = ledger, ledger.problem
        self.late_steps = 0
        self._optima = np.zeros((0, self._problem.dim), dtype=np.int8)
        self._fruitless_waves = 0

    def wave(self) -> bool:
        """Descend from new starts, and tell whether that led anywhere new."""
        ledger, problem = self._ledger, self._problem
        rounds_left = ledger.available / steps_per_cluster(problem.dim, problem.max_order)
        # Descents in one wave share their calls, but cannot steer clear of one another's optima.
        # So waves are wide only when calls are scarce, rows are plentiful, or steering has failed.
        after_failures = min(1 + 4 * self._fruitless_waves, rounds_left / 8)
        for_few_calls = min(ledger.batch / 8, rounds_left / 40)
        together = int(max(1, for_few_calls, rounds_left / 200, after_failures))
        starts = find_precursors(ledger, self._draw, together, 1.5 * math.sqrt(problem.dim))
        thorough = self.late_steps > 0 or rounds_left > _THOROUGH_ROUNDS
        found, late_steps = descend(ledger, starts, self._optima, thorough)
        self.late_steps += late_steps

        optima = ledger.clusters[found]
        # A descent that ends a few steps from a known optimum has only stopped short of it.
        fresh = any(
            (np.abs(self._optima - optimum).sum(axis=1) > problem.max_order // 8).all()
            for optimum in optima
        )
        # Repeats stay in the list, so that starts keep farthest from what attracts most.
        self._optima = np.vstack([self._optima, optima])
        self._fruitless_waves = 0 if fresh else self._fruitless_waves + 1
        return fresh

    def _draw(self, count: int, misses: int) -> Clusters:
        """Give each feature the sign farthest from the optima's, with more chance as that fails."""
        problem, rng = self._problem, self._problem.rng
        if problem.max_order < problem.dim:
            # Clusters of low order are nearly all far from one another already.
            clusters = np.zeros((count, problem.dim), dtype=np.int8)
            features = rng.integers(problem.dim, size=(count, problem.max_order))
            np.put_along_axis(clusters, features, rng.choice([-1, 1], features.shape), axis=1)
            return clusters
        # A feature that starts at ±1 has only one step to try, so the first start leans that way.
        apart = np.abs(self._optima[:, :, None] - _SIGNS).sum(axis=0) + np.abs(_SIGNS) / 3
        noise = 0.2 + self._fruitless_waves + misses * (1 + len(self._optima))
        scores = apart + noise * rng.gumbel(size=(count, problem.dim, 3))
        return np.asarray(_SIGNS[scores.argmax(axis=2)])
