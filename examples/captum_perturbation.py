import torch
from captum.attr import FeatureAblation

import xaibench as xb


def captum_perturbation(problem: xb.Problem) -> xb.Ranking:
    """A perturbation method from Captum, for --suite trained. A baseline costs d + 1 queries."""
    baselines = torch.tensor(problem.background[: problem.budget // (problem.dim + 1)])
    if not len(baselines):
        return xb.Ranking([])
    inputs = torch.tensor(problem.source).expand_as(baselines)
    values = FeatureAblation(problem.as_module()).attribute(inputs, baselines, target=1)
    return xb.Ranking.from_attributions(problem, values, baselines)
