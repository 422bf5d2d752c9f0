"""Integrated Gradients (Sundararajan, Taly and Yan, 2017), through Captum."""

import math

import torch
from captum.attr import IntegratedGradients

from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.sampling import BATCH_VALUES, nearest_flips, rows_at
from xaibench.methods.torch_offsets import at_source, model_of_offsets

_SHARE_FOR_PATHS = 0.3
# Steps along each path. If few baselines are found, each gets more, up to Captum's default.
_STEPS, _MOST_STEPS = 8, 50


def integrated_gradients(problem: Problem) -> Ranking:
    """Integrate the gradient along the paths from the nearest rows found to flip to the source."""
    if not problem.remaining:
        return empty(problem)
    rows = math.ceil(_SHARE_FOR_PATHS * problem.remaining)
    count = max(1, rows // _STEPS)
    baselines = nearest_flips(problem, count, problem.remaining - rows)
    if not len(baselines):
        # The gradients along a path tell something even if its baseline does not flip.
        baselines = problem.rng.standard_normal((count, problem.dim))
    values = IntegratedGradients(model_of_offsets(problem)).attribute(
        at_source(problem, len(baselines)),
        torch.tensor(baselines),
        target=1,
        n_steps=min(rows // len(baselines), _MOST_STEPS),
        internal_batch_size=max(BATCH_VALUES // problem.dim, len(baselines)),
    )
    return Ranking.from_attributions(problem, values.detach().numpy(), rows_at(problem, baselines))
