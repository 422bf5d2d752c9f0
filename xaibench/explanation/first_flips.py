"""From a ranking to exact points, on a model that may flip and flip back along a ray."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.clusters import all_clusters, count_clusters
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.ledger import Ledger
from xaibench.search.options import Options

_SCAN_POINTS = 24
_FEWEST_SCAN_POINTS = 4
_PRECISION = 1e-5
# A scan, and a bisection down to that precision.
ROWS_PER_RAY = _SCAN_POINTS + 16


def first_flips(problem: Problem, found: Ranking, options: Options) -> Floats:
    """The first point that flips on each of the k nearest rays, by walking them from the source.

    The search tries most rays at one distance only, and so misses a flip that has ended by then.
    If rows are left to walk the rays that it passed over as well, this does.
    """
    ledger = Ledger(problem, options=options)
    ids = ledger.add(found.clusters)
    seen = np.full(len(ids), np.inf) if found.distances is None else found.distances
    with ledger.keeping(0):
        if len(ids):
            ledger.scan(ids, seen, min(_SCAN_POINTS, 1 + problem.remaining // (2 * len(ids))))
        spare = problem.remaining - problem.k * ROWS_PER_RAY
        points = spare // count_clusters(problem.dim, problem.max_order)
        if points >= _FEWEST_SCAN_POINTS:
            others = np.setdiff1d(ledger.add(all_clusters(problem.dim, problem.max_order)), ids)
            bar = seen.max() if len(seen) >= problem.k else np.inf
            ledger.scan(others, np.full(len(others), bar), min(points, 4 * _SCAN_POINTS))
        ledger.measure(_nearest(ledger, 2 * problem.k), share=_PRECISION)
    nearest = _nearest(ledger, problem.k)
    clusters = ledger.clusters[nearest]
    # A hair past the boundary, so that the flip survives the model's own rounding.
    distances = np.minimum(ledger.high[nearest] * (1 + 1e-7), options.reach(problem, clusters))
    return problem.points(clusters, distances)


def _nearest(ledger: Ledger, count: int) -> Integers:
    high = ledger.high[: len(ledger)]
    return np.argsort(high, kind="stable")[: min(count, np.isfinite(high).sum())]
