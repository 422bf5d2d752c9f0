"""DFEST, after Kelly and Jiang (2023): a search on the n-sphere, then A* over clusters."""

import math

import numpy as np

from xaibench.core.arrays import Clusters, Integers
from xaibench.core.clusters import cluster_of
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.frontier import EXACT_TIE, ROUGH_TIE, Frontier
from xaibench.search.ledger import Ledger
from xaibench.search.precursors import find_precursors

_IDLE_RESTARTS = 20
# The poster draws each coordinate of a direction from these.
_SIGNS = np.array([-1, 0, 0, 1], dtype=np.int8)


def dfest(problem: Problem) -> Ranking:
    """From a precursor that flips, move to nearer neighbours, rank the nearest, and start again."""
    ledger = Ledger(problem)
    frontier = Frontier(ledger)

    def draw(count: int, misses: int) -> Clusters:
        clusters = _SIGNS[problem.rng.integers(len(_SIGNS), size=(count, problem.dim))]
        if problem.max_order == problem.dim:
            return clusters
        # Random sizes decide which of the moved features are kept.
        sizes = problem.rng.uniform(1, 2, clusters.shape)
        return cluster_of(clusters * sizes, problem.max_order)

    radius, idle = math.sqrt(problem.max_order), 0
    with ledger.keeping(min(problem.budget // 10, 16 * problem.k)):
        while idle < _IDLE_RESTARTS and len(precursor := find_precursors(ledger, draw, 1, radius)):
            remaining = problem.remaining
            radius = max(radius, ledger.guess[precursor[0]])
            _descend(ledger, precursor)
            while len(waiting := frontier.unexpanded()):
                frontier.expand(waiting[:1])
            frontier.sort(ROUGH_TIE)
            idle = idle + 1 if problem.remaining == remaining else 0
    with ledger.keeping(0):
        frontier.sort(EXACT_TIE)
    return frontier.answer()


def _descend(ledger: Ledger, incumbent: Integers) -> None:
    """Move to a nearer neighbour for as long as there is one, going round the features in turn."""
    dim = ledger.problem.dim
    # One feature among n that move changes the distance by about one part in n.
    step_share = 1 / ledger.problem.max_order
    turn, failures = int(ledger.problem.rng.integers(dim)), 0
    while failures < dim:
        ledger.measure(incumbent, share=step_share / 2)
        # A run of failures means that few neighbours are nearer, so a batch wastes little.
        features = (turn + np.arange(min(1 + failures // 2, dim - failures))) % dim
        ids = ledger.add(_steps_on(ledger.clusters[incumbent], features))
        distance = ledger.low[incumbent[0]]
        ledger.probe(ids, distance, step_share * distance)
        best = ledger.high[ids].argmin()
        if ledger.high[ids[best]] < ledger.high[incumbent[0]]:
            incumbent, turn, failures = ids[best : best + 1], features[best // 2], 0
        else:
            turn, failures = turn + len(features), failures + len(features)


def _steps_on(cluster: Clusters, features: Integers) -> Clusters:
    """Two rows for each feature: a step up and a step down, or the cluster itself at an end."""
    rows = np.repeat(cluster, 2 * len(features), axis=0)
    for place, feature in enumerate(features.tolist()):
        rows[2 * place, feature] = min(cluster[0, feature] + 1, 1)
        rows[2 * place + 1, feature] = max(cluster[0, feature] - 1, -1)
    return rows
