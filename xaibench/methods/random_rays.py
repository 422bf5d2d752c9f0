"""The plainest search: try rays at random, and keep the nearest."""

import heapq
import itertools
import math
from collections.abc import Iterator

import numpy as np

from xaibench.core.arrays import Clusters
from xaibench.core.clusters import count_clusters
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking

# Bisection ends when the flip distance is known to this share.
_PRECISION = 0.01
_DRAWN_AT_ONCE = 256


def random_rays(problem: Problem) -> Ranking:
    """Query each random cluster once, at the k-th least distance so far, and bisect if it flips."""
    nearest: list[tuple[float, list[int]]] = []
    untried = _in_random_order(problem)
    while problem.remaining:
        kth = nearest[-1][0] if len(nearest) == problem.k else problem.max_distance
        # Hits grow rare as the k-th distance falls, so batches can grow without wasting queries.
        size = 1 + (problem.budget - problem.remaining) // (32 * problem.k)
        clusters = np.array(list(itertools.islice(untried, min(size, problem.remaining))))
        if not len(clusters):
            break
        for hit in clusters[problem.predict(problem.points(clusters, kth)) != problem.label]:
            found = _bisect(problem, hit, kth), hit.tolist()
            nearest = heapq.nsmallest(problem.k, [*nearest, found])
    return Ranking([cluster for _, cluster in nearest], [distance for distance, _ in nearest])


def _bisect(problem: Problem, cluster: Clusters, high: float) -> float:
    low, step = 0.0, problem.points(cluster, 1.0) - problem.source
    while problem.remaining and high - low > _PRECISION * high:
        middle = (low + high) / 2
        if problem.predict(problem.source + middle * step)[0] != problem.label:
            high = middle
        else:
            low = middle
    return high


def _in_random_order(problem: Problem) -> Iterator[Clusters]:
    """Every allowed cluster once, each as likely as any other to come next."""
    dim, rng = problem.dim, problem.rng
    total, orders = count_clusters(dim, problem.max_order), range(1, problem.max_order + 1)
    shares = [math.comb(dim, order) * 2**order / total for order in orders]
    seen: set[bytes] = set()
    while len(seen) < total:
        moved = np.arange(dim) < rng.choice(orders, (_DRAWN_AT_ONCE, 1), p=shares)
        signs = 2 * rng.integers(2, size=moved.shape, dtype=np.int8) - 1
        for cluster in rng.permuted(moved, axis=1) * signs:
            if (key := cluster.tobytes()) not in seen:
                seen.add(key)
                yield cluster
