"""How shap and shapiq divide a budget between finding baselines and walking to them."""

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.problem import Problem
from xaibench.methods.sampling import nearest_flips

_SHARE_FOR_VALUES = 0.6


def choose_baselines(problem: Problem) -> Floats:
    """Near offsets that flip: as many as a share of the budget gives one permutation each.

    The search for them spends the rest, but for one row, which is left for the source.
    """
    cost = _permutation_cost(problem)
    if problem.remaining < cost + 2:
        return np.zeros((0, problem.dim))
    count = max(1, int(_SHARE_FOR_VALUES * problem.remaining / cost))
    return nearest_flips(problem, count, problem.remaining - 1 - count * cost)


def permutations_for(problem: Problem, baselines_left: int) -> int:
    """The next baseline's share of the budget. It is more than 1 if few baselines were found."""
    return problem.remaining // baselines_left // _permutation_cost(problem)


def _permutation_cost(problem: Problem) -> int:
    # Both libraries visit 2·d distinct coalitions in a permutation, and one of them is the source.
    return 2 * problem.dim - 1
