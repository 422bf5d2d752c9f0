"""dfest-plus: which of the two searches a problem gets."""

import numpy as np

from xaibench.core.clusters import first_occurrences
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.local.plan import search_locally
from xaibench.search.options import BENCHMARK, Options
from xaibench.search.surrogate.history import History
from xaibench.search.surrogate.rounds import SurrogateSearch

_LOW_ORDER = 8
# On trees each further feature soon costs more distance than it gains, so this is no real limit.
_SURROGATE_ORDER = 16
# The surrogate search needs a look at the source, a screening and a round.
_FEWEST_ROWS, _FEWEST_CALLS = 4, 3


def find_nearest(problem: Problem, options: Options = BENCHMARK) -> Ranking:
    """The k nearest clusters that can be found within the budget, nearest first.

    The surrogate search is the better one where the nearest rays move few features: when
    ``max_order`` says so, or the model is made of steps. Otherwise the local search goes first.
    """
    if not _can_start(problem, options):
        return Ranking(np.zeros((0, problem.dim)))
    history = History(problem, min(problem.max_order, _SURROGATE_ORDER))
    limited = problem.max_order < problem.dim or problem.access == "gradients"
    trees = history.stepwise and problem.access != "labels"
    if trees or (limited and problem.max_order <= _LOW_ORDER):
        return SurrogateSearch(history, options.max_calls).run()

    found = search_locally(problem, options)
    # The local search takes each ray to flip at most once. If it runs out of things to try, the
    # rest of the budget can look for what that has hidden.
    spare = problem.remaining >= problem.budget / 4 and _can_start(problem, options)
    if found.distances is None or not spare:
        return found
    return _merged(found, SurrogateSearch(history, options.max_calls).run(), problem.k)


def _can_start(problem: Problem, options: Options) -> bool:
    return problem.remaining >= _FEWEST_ROWS and options.max_calls - problem.calls >= _FEWEST_CALLS


def _merged(first: Ranking, second: Ranking, k: int) -> Ranking:
    """The k nearest of the flips that either has seen."""
    distances = np.concatenate([np.asarray(first.distances), np.asarray(second.distances)])
    order = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
    clusters = np.vstack([first.clusters, second.clusters])[order]
    kept = first_occurrences(clusters)[:k]
    return Ranking(clusters[kept], distances[order][kept])
