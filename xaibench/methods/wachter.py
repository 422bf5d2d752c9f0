"""The gradient search for counterfactuals of Wachter, Mittelstadt and Russell (2018).

It minimises λ·(f(u) − target)² + ‖u‖² over offsets u, and raises λ as it goes. Here f is the
log-odds of a flip. The paper takes many small steps with Adam, which these budgets cannot pay for,
so each step goes straight to the minimum for the tangent plane of f (a Gauss–Newton step).
"""

import numpy as np

from xaibench.core.arrays import Booleans, Floats
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.sampling import BATCH_VALUES, rows_at

# λ at each step of one search.
_WEIGHTS = (1e1, 1e2, 1e3, 1e4)
# The log-odds aimed at, just past the boundary.
_TARGET = 0.1
# Searches differ in a random start at about this distance, and in which features are free to move.
_START = 0.3
_SHARE_FREE = 0.7
_LEAST_PROBABILITY = 1e-100


def wachter(problem: Problem) -> Ranking:
    """Make as many searches as the budget pays for, and rank the nearest flips that they meet."""
    dim, rng = problem.dim, problem.rng
    while problem.remaining:
        count = min(max(1, problem.remaining // len(_WEIGHTS)), BATCH_VALUES // dim)
        offsets = rng.normal(0, _START / dim**0.5, (count, dim))
        free = rng.random((count, dim)) < _SHARE_FREE
        free[np.arange(count), rng.integers(dim, size=count)] = True
        # One search is always the plain one, from the source with every feature free.
        offsets[0], free[0] = 0, True
        for weight in _WEIGHTS[: problem.remaining]:
            offsets = _step(problem, offsets, free, weight)
    return Ranking.from_queries(problem)


def _step(problem: Problem, offsets: Floats, free: Booleans, weight: float) -> Floats:
    """The minimum for the tangent plane at each offset, with at most ``max_order`` features."""
    log_odds, slopes = _log_odds_of_a_flip(problem, offsets)
    shortfall = _TARGET - (log_odds - np.vecdot(slopes, offsets))
    slopes = slopes * free
    weaker = np.argsort(-np.abs(slopes), axis=1, kind="stable")[:, problem.max_order :]
    np.put_along_axis(slopes, weaker, 0, axis=1)
    minima = slopes * (shortfall / (np.vecdot(slopes, slopes) + 1 / weight))[:, None]
    too_far = np.linalg.norm(minima, axis=1, keepdims=True) / problem.max_distance
    within_reach: Floats = minima / np.maximum(1, too_far)
    return within_reach


def _log_odds_of_a_flip(problem: Problem, offsets: Floats) -> tuple[Floats, Floats]:
    """The log-odds at each offset, and their slopes per unit of offset."""
    probabilities, slopes = problem.proba_and_gradient(rows_at(problem, offsets))
    zero, one = np.maximum(probabilities, _LEAST_PROBABILITY).T
    sign = 1 - 2 * problem.label
    return sign * np.log(one / zero), sign * slopes * problem.scale / (zero * one)[:, None]
