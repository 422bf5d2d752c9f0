"""DFEST's first phase: find *precursors*, which are rays that flip at all, to search from."""

from collections.abc import Callable

import numpy as np

from xaibench.core.arrays import Clusters, Integers
from xaibench.search.ledger import Ledger

# After this many rounds at max_distance that draw no untried cluster, the search gives up.
_PATIENCE = 6


def find_precursors(
    ledger: Ledger, draw: Callable[[int, int], Clusters], wanted: int, radius: float
) -> Integers:
    """Up to ``wanted`` drawn clusters that flip on a sphere, which widens until some do.

    ``draw`` is given how many clusters to draw, and how many rounds have found none so far.
    """
    problem = ledger.problem
    count, misses, idle = wanted, 0, 0
    while idle < _PATIENCE:
        known = len(ledger)
        ids = np.unique(ledger.add(draw(count, misses)))
        ledger.probe(ids, radius, radius / 4)
        flipped = ledger.high[ids] < np.inf
        # A random ray that did not flip is no candidate for the answer.
        ledger.guess[ids[~flipped]] = np.inf
        flipping = ids[flipped]
        if len(flipping):
            return flipping[np.argsort(ledger.guess[flipping], kind="stable")[:wanted]]
        misses += 1
        if radius >= problem.max_distance:
            count = min(2 * count, max(ledger.available, 1))
            idle += len(ledger) == known
        radius = min(2 * radius, problem.max_distance)
    return np.zeros(0, dtype=np.int64)
