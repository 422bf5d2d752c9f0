"""Shapley values by sampling permutations, in the manner of SHAP.

xaibench run examples/shapley_sampling.py:shapley_sampling shap --suite quick
"""

import numpy as np

import xaibench as xb


def shapley_sampling(problem: xb.Problem) -> xb.Ranking:
    # A baseline with the source's own label has nothing to explain, so find some that flip.
    candidates = problem.background[: problem.budget // (problem.dim + 1)]
    baselines = candidates[problem.predict(candidates) != problem.label]
    baselines = baselines[: problem.remaining // (problem.dim + 1)]
    if not len(baselines):
        return xb.Ranking([])

    values = np.empty(baselines.shape)
    for row, baseline in enumerate(baselines):
        # Walk from the baseline to the source, a feature at a time, and credit each with its step.
        turn = problem.rng.permutation(problem.dim)
        switched = turn < np.arange(problem.dim + 1)[:, None]
        walk = problem.predict_proba(np.where(switched, problem.source, baseline))[:, 1]
        values[row] = np.diff(walk)[turn]
    return xb.Ranking.from_attributions(problem, values, baselines)
