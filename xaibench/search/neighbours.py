"""The clusters one step from a cluster."""

import numpy as np

from xaibench.core.arrays import Clusters, Integers
from xaibench.core.compiled import kernel


def steps_per_cluster(dim: int, max_order: int) -> int:
    """Roughly how many neighbours a cluster has, to size batches by."""
    return dim * (max_order if max_order < dim else 1)


@kernel
def neighbours(clusters: Clusters, max_order: int) -> tuple[Clusters, Integers]:
    """Every neighbour of each cluster, and the row of the cluster that it came from.

    A cluster at the limit on order cannot gain a feature, so it may swap one for another.
    """
    dim = clusters.shape[1]
    swaps_each = max_order if max_order < dim else 1
    found = np.empty((len(clusters) * (2 * dim * swaps_each + dim), dim), dtype=np.int8)
    origins = np.empty(len(found), dtype=np.int64)
    moved = np.empty(dim + 1, dtype=np.int64)
    count = 0
    for origin in range(len(clusters)):
        order = 0
        for feature in range(dim):
            moved[order] = feature
            order += clusters[origin, feature] != 0
        for feature in range(dim):
            sign = clusters[origin, feature]
            swapping = sign == 0 and order == max_order
            for changed in range(max(sign - 1, -1), min(sign + 1, 1) + 1):
                if changed == sign:
                    continue
                for dropped in range(order if swapping else 1):
                    for column in range(dim):
                        found[count, column] = clusters[origin, column]
                    found[count, feature] = changed
                    if swapping:
                        found[count, moved[dropped]] = 0
                    origins[count] = origin
                    count += 1
    return found[:count], origins[:count]
