"""Descents from starts that lie far from the optima already found."""

import math

import numpy as np

from xaibench.core.arrays import Clusters
from xaibench.search.ledger import Ledger
from xaibench.search.local.descent import descend
from xaibench.search.neighbours import steps_per_cluster
from xaibench.search.precursors import find_precursors

_SIGNS = np.array([-1, 0, 1], dtype=np.int8)
# A round tries every step once, and a descent takes 2 to 10. If the budget has room for this many,
# a descent checks every step before it ends, and otherwise only a sample.
_THOROUGH_ROUNDS = 16


class Restarts:
    """Runs batches of descents, and remembers where they ended.

    Attributes:
        late_steps: How many late steps the descents have met.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._problem = ledger, ledger.problem
        self.late_steps = 0
        self._optima = np.zeros((0, self._problem.dim), dtype=np.int8)
        # How many batches in a row have found no new optimum.
        self._failures = 0

    def descend_again(self) -> bool:
        """Descend from new starts, and tell whether any ended at a new optimum."""
        ledger, problem = self._ledger, self._problem
        rounds_left = ledger.available / steps_per_cluster(problem.dim, problem.max_order)
        # One descent at a time is best, since each start can then avoid the optima before it.
        # Several share a batch if that avoidance has been failing, if few calls are allowed, or
        # if the budget is so large that single descents would be slow.
        after_failures = min(1 + 4 * self._failures, rounds_left / 8)
        for_few_calls = min(ledger.batch / 8, rounds_left / 40)
        together = int(max(1, for_few_calls, rounds_left / 200, after_failures))
        starts = np.zeros(0, dtype=np.int64)
        # If nothing flips far out, another search needs rows with which to look nearer.
        with ledger.keeping(ledger.available // 2, share_of_calls=0.5):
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
        # Repeats stay in the list, so that starts keep farthest from the optima met most often.
        self._optima = np.vstack([self._optima, optima])
        self._failures = 0 if fresh else self._failures + 1
        return fresh

    def _draw(self, count: int, misses: int) -> Clusters:
        """Give each feature the sign farthest from the optima's, with more noise after failures."""
        problem, rng = self._problem, self._problem.rng
        if problem.max_order < problem.dim:
            # Clusters of low order are nearly all far from one another already.
            clusters = np.zeros((count, problem.dim), dtype=np.int8)
            features = rng.integers(problem.dim, size=(count, problem.max_order))
            np.put_along_axis(clusters, features, rng.choice([-1, 1], features.shape), axis=1)
            return clusters
        # A feature that starts at ±1 has only one step to try, so the first start leans that way.
        apart = np.abs(self._optima[:, :, None] - _SIGNS).sum(axis=0) + np.abs(_SIGNS) / 3
        noise = 0.2 + self._failures + misses * (1 + len(self._optima))
        scores = apart + noise * rng.gumbel(size=(count, problem.dim, 3))
        return np.asarray(_SIGNS[scores.argmax(axis=2)])
