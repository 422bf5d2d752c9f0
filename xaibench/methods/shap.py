"""SHAP (Lundberg and Lee, 2017), through the shap library."""

from typing import Any
from unittest.mock import patch

import numpy as np
from shap import PermutationExplainer
from shap.maskers import Independent

from xaibench.core.arrays import Floats, Integers
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.sampling import borrowed_global_stream, draw_seed, probability, rows_at
from xaibench.methods.shapley_budget import choose_baselines, permutations_for

# Each process would take two seconds to compile this.
_AVERAGING_KERNEL = "shap.utils._masked_model._build_fixed_output"


def shap(problem: Problem) -> Ranking:
    """Shapley values of the source against the nearest rows found to flip, one at a time."""
    baselines = choose_baselines(problem)
    if not len(baselines):
        return empty(problem)
    values = np.zeros(baselines.shape)
    at_source = probability(problem, np.zeros((1, problem.dim)))[0]

    def model(offsets: Floats) -> Floats:
        moved = offsets.any(axis=1)
        outputs = np.full(len(offsets), at_source)
        outputs[moved] = probability(problem, offsets[moved])
        return outputs

    with borrowed_global_stream(problem), patch(_AVERAGING_KERNEL, _one_row_averages):
        # Swapping the point with its baseline negates the values, so one explainer serves all.
        masker = _OneRowMasker(np.zeros((1, problem.dim)))
        explainer = PermutationExplainer(model, masker, seed=draw_seed(problem))
        for row, baseline in enumerate(baselines):
            permutations = permutations_for(problem, len(baselines) - row)
            # Calling the explainer itself would query main effects unasked, from the second row on.
            values[row] -= explainer.explain_row(
                baseline,
                max_evals=permutations * (2 * problem.dim + 1),
                main_effects=False,
                error_bounds=False,
                batch_size="auto",
                outputs=None,
                silent=True,
            )["values"]
    return Ranking.from_attributions(problem, values, rows_at(problem, baselines))


def _one_row_averages(
    averages: Floats, _last: Floats, outputs: Floats, positions: Integers, *_: Any
) -> None:
    """shap's mean over the background, which for one row is the latest output at each mask."""
    averages[:] = outputs[positions[1:] - 1]


class _OneRowMasker(Independent):  # type: ignore[misc]
    """shap's masker for one background row, without the kernel that each process would compile."""

    def __call__(self, mask: np.ndarray, x: Floats) -> Any:
        if mask.dtype == bool:
            return super().__call__(mask, x)
        # The mask lists features to switch, one for each row after the first.
        switches = np.zeros((len(mask), len(x)), dtype=bool)
        switches[np.arange(1, len(mask)), mask[1:]] = True
        varying = np.append(True, ~self.invariants(x)[0, mask[1:]])
        return (np.where(np.logical_xor.accumulate(switches), x, self.data),), varying[:, None]
