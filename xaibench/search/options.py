"""What a caller may ask of the search, beyond what the problem says."""

import math
from dataclasses import dataclass

import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.problem import Problem


@dataclass(frozen=True)
class Options:
    """The defaults are those of the benchmark.

    Attributes:
        max_calls: The most batches of rows to send to the model.
        bounds: The least and the greatest value of each feature, as two rows.
        model_pairs: Whether to look for pairs of features that interact when descents stall. That
            takes a few hundred calls.
        restart_until_stale: Whether to go on restarting for as long as that finds new optima,
            before the best one is polished. Otherwise it is polished after each batch of restarts.
        probability_passes: How often rays are compared by their probability before any is
            bisected. Each pass compares them at the nearest distance found so far.
    """

    max_calls: float = math.inf
    bounds: Floats | None = None
    model_pairs: bool = True
    restart_until_stale: bool = True
    probability_passes: int = 1

    def reach(self, problem: Problem, clusters: Clusters) -> Floats:
        """Where each ray ends: at ``max_distance``, or sooner if the bounds cut it."""
        if self.bounds is None:
            return np.full(len(clusters), problem.max_distance)
        below, above = np.abs(self.bounds - problem.source) / problem.scale
        room = np.where(clusters < 0, below, np.where(clusters > 0, above, np.inf))
        lengths = np.sqrt(np.count_nonzero(clusters, axis=1).clip(min=1))
        reach: Floats = np.minimum(room.min(axis=1) * lengths, problem.max_distance)
        return reach


BENCHMARK = Options()


def few_calls(max_calls: int, bounds: Floats | None = None) -> Options:
    """The options for a model to which each call is slow, however few rows it carries."""
    return Options(
        max_calls, bounds, model_pairs=False, restart_until_stale=False, probability_passes=3
    )
