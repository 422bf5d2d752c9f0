"""The baseline that guesses."""

import numpy as np

from xaibench.core.clusters import count_clusters, first_occurrences
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.sampling import random_clusters


def random(problem: Problem) -> Ranking:
    """k distinct clusters, drawn uniformly from all that are allowed."""
    wanted = min(problem.k, count_clusters(problem.dim, problem.max_order))
    clusters = np.zeros((0, problem.dim), dtype=np.int8)
    while len(clusters) < wanted:
        clusters = np.vstack([clusters, random_clusters(problem, wanted)])
        clusters = clusters[first_occurrences(clusters)]
    return Ranking(clusters[:wanted])
