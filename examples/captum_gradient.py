import torch
from captum.attr import IntegratedGradients

import xaibench as xb


def captum_gradient(problem: xb.Problem) -> xb.Ranking:
    """A gradient method from Captum, for --suite gradient. Each step of a path is one query."""
    baselines = torch.tensor(problem.background[: problem.budget // 5])
    inputs = torch.tensor(problem.source).expand_as(baselines)
    explainer = IntegratedGradients(problem.as_module())
    values = explainer.attribute(inputs, baselines, target=1, n_steps=5)
    return xb.Ranking.from_attributions(problem, values, baselines)
