"""The baseline that learns nothing."""

import numpy as np

from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking


def empty(problem: Problem) -> Ranking:
    """Leave every place empty, which scores as the zero vector."""
    return Ranking(np.zeros((0, problem.dim)))
