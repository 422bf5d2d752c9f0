"""The baseline that guesses."""

import numpy as np

from xaibench.core.clusters import first_occurrences
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking


def random(problem: Problem) -> Ranking:
    """k distinct clusters, each coordinate uniform on −1, 0 and +1."""
    wanted = min(problem.k, 3**problem.dim - 1)
    clusters = np.zeros((0, problem.dim), dtype=np.int8)
    while len(clusters) < wanted:
        drawn = problem.rng.integers(-1, 2, size=(wanted, problem.dim), dtype=np.int8)
        clusters = np.vstack([clusters, drawn])
        clusters = clusters[first_occurrences(clusters)]
    return Ranking(clusters[:wanted])
