"""What the rivals from Captum share: the model as a torch function of offsets."""

from collections.abc import Callable

import torch

from xaibench.core.problem import Problem


def model_of_offsets(problem: Problem) -> Callable[[torch.Tensor], torch.Tensor]:
    """Both probabilities at each row of offsets."""
    module = problem.as_module()
    source, scale = torch.tensor(problem.source), torch.tensor(problem.scale)
    return lambda offsets: module(source + scale * offsets)


def at_source(problem: Problem, count: int = 1) -> torch.Tensor:
    """Rows of zero offsets, in double precision, since far from the boundary slopes are tiny."""
    return torch.zeros((count, problem.dim), dtype=torch.float64, requires_grad=True)
