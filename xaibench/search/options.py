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
        max_calls: The most batches to send, for a model to which each call is slow.
        bounds: The least and the greatest value of each feature, as two rows.
    """

    max_calls: float = math.inf
    bounds: Floats | None = None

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
