"""SHAP (Lundberg and Lee, 2017), through the shap library."""

import numpy as np
from shap import PermutationExplainer

from xaibench.core.arrays import Floats
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.sampling import (
    borrowed_global_stream,
    draw_seed,
    nearest_flips,
    probability,
    rows_at,
)

# The rest of the budget looks for baselines.
_SHARE_FOR_VALUES = 0.6


def shap(problem: Problem) -> Ranking:
    """Shapley values of the source against the nearest rows found to flip, one at a time."""
    cost = permutation_cost(problem.dim)
    if problem.remaining < cost + 2:
        return empty(problem)
    count = max(1, int(_SHARE_FOR_VALUES * problem.remaining / cost))
    baselines = nearest_flips(problem, count, problem.remaining - 1 - count * cost)
    values = shapley_values(problem, baselines)
    return Ranking.from_attributions(problem, values, rows_at(problem, baselines))


def permutation_cost(dim: int) -> int:
    """The rows that one permutation takes, forwards and backwards, apart from the source."""
    return 2 * dim - 1


def shapley_values(problem: Problem, baselines: Floats) -> Floats:
    """The source's Shapley values against each baseline offset, from all the rows that are left."""
    values = np.zeros(baselines.shape)
    if not len(baselines):
        return values
    at_source = probability(problem, np.zeros((1, problem.dim)))[0]

    def model(offsets: Floats) -> Floats:
        moved = offsets.any(axis=1)
        outputs = np.full(len(offsets), at_source)
        outputs[moved] = probability(problem, offsets[moved])
        return outputs

    with borrowed_global_stream(problem):
        # Swapping the point with its baseline negates the values, so one explainer serves all.
        explainer = PermutationExplainer(model, np.zeros((1, problem.dim)), seed=draw_seed(problem))
        for row, baseline in enumerate(baselines):
            rows = problem.remaining // (len(baselines) - row)
            # Calling the explainer itself would query main effects unasked, from the second row on.
            values[row] -= explainer.explain_row(
                baseline,
                max_evals=rows // permutation_cost(problem.dim) * (2 * problem.dim + 1),
                main_effects=False,
                error_bounds=False,
                batch_size="auto",
                outputs=None,
                silent=True,
            )["values"]
    return values
