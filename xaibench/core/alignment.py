"""The clusters that point most nearly along a given direction."""

import heapq

import numpy as np

from xaibench.core.arrays import Clusters, Floats


def best_aligned(direction: Floats, k: int, max_order: int | None = None) -> Clusters:
    """The k clusters of greatest direction·c / ‖c‖₂, best first, without enumerating them all.

    With the features sorted by size and mirrored to be positive, the best cluster of order r is
    the first r features. Every other cluster of that order follows from it by moves that never
    raise the alignment: carry a higher sign one place towards the smaller features, or negate the
    last +1. A best-first walk over those moves therefore meets clusters from best to worst. No move
    changes the order, so ``max_order`` only limits where the walk starts.
    """
    dim = len(direction)
    by_size = np.argsort(-np.abs(direction), kind="stable")
    sizes = np.abs(direction)[by_size]
    prefix_alignments = np.cumsum(sizes) / np.sqrt(np.arange(1, dim + 1))

    heap = [
        (-float(prefix_alignments[last]), (np.arange(dim) <= last).astype(np.int8).tobytes())
        for last in np.argsort(-prefix_alignments[:max_order], kind="stable")[:k]
    ]
    heapq.heapify(heap)
    seen = {key for _, key in heap}
    found: list[Clusters] = []
    while heap and len(found) < k:
        cluster = np.frombuffer(heapq.heappop(heap)[1], dtype=np.int8)
        found.append(cluster)
        length = np.count_nonzero(cluster) ** 0.5
        for successor in _successors(cluster):
            if (key := successor.tobytes()) not in seen:
                seen.add(key)
                heapq.heappush(heap, (-float(sizes @ successor) / length, key))

    clusters = np.empty((len(found), dim), dtype=np.int8)
    clusters[:, by_size] = found
    clusters[:, direction < 0] *= -1
    return clusters


def _successors(cluster: Clusters) -> list[Clusters]:
    successors = []
    for place in (cluster[:-1] > cluster[1:]).nonzero()[0].tolist():
        swapped = cluster.copy()
        swapped[place], swapped[place + 1] = cluster[place + 1], cluster[place]
        successors.append(swapped)
    for place in (cluster == 1).nonzero()[0][-1:]:
        negated = cluster.copy()
        negated[place] = -1
        successors.append(negated)
    return successors
