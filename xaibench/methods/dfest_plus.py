"""The project's own method: the whole search, with the benchmark's options."""

from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.nearest import find_nearest


def dfest_plus(problem: Problem) -> Ranking:
    """Search for the nearest clusters with whatever the model gives."""
    return find_nearest(problem)
