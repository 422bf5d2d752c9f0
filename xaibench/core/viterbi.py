"""The cheapest clusters under a cost that adds up along a chain of features."""

import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.compiled import kernel


def cheapest_on_chain(tables: Floats, k: int) -> Clusters:
    """The k non-zero clusters of least Σⱼ tables[j, cⱼ + 1, cⱼ₊₁ + 1], cheapest first."""
    paths = _cheapest_paths(np.ascontiguousarray(tables), k + 1)
    clusters: Clusters = paths[paths.any(axis=1)][:k]
    return clusters


def cheapest_separable(table: Floats, k: int) -> Clusters:
    """The k non-zero clusters of least Σᵢ table[cᵢ + 1, i], cheapest first."""
    links = np.repeat(table.T[1:, None, :], 3, axis=1)
    links[0] += table[:, :1]
    return cheapest_on_chain(links, k)


@kernel
def _cheapest_paths(tables: Floats, k: int) -> Clusters:
    """k-best Viterbi: for each sign of the latest feature, keep the k cheapest ways to reach it."""
    links = len(tables)
    costs = np.full((3, k + 1), np.inf)
    costs[:, 0] = 0.0
    # came_from[link, sign, rank] is the previous sign + 3 × the rank there. A last, free link into
    # sign 0 merges the three lists.
    came_from = np.zeros((links + 1, 3, k), dtype=np.uint16)
    taken = np.zeros(3, dtype=np.int64)
    for link in range(links + 1):
        extended = np.full((3, k + 1), np.inf)
        for after in range(3):
            taken[:] = 0
            for rank in range(k):
                best = 0
                for before in range(3):
                    step = tables[link, before, after] if link < links else 0.0
                    if costs[before, taken[before]] + step < extended[after, rank]:
                        extended[after, rank] = costs[before, taken[before]] + step
                        best = before
                came_from[link, after, rank] = best + 3 * taken[best]
                taken[best] += 1
        costs = extended

    count = 0
    while costs[0, count] < np.inf:
        count += 1
    paths = np.empty((count, links + 1), dtype=np.int8)
    for path in range(count):
        rank, sign = path, 0
        for link in range(links, -1, -1):
            rank, sign = divmod(int(came_from[link, sign, rank]), 3)
            paths[path, link] = sign - 1
    return paths
