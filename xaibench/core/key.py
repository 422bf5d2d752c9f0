"""An answer key: how far each ray goes before it flips, and which rays flip soonest."""

from collections.abc import Callable
from dataclasses import dataclass, field

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import ClustersLike, all_clusters, count_clusters
from xaibench.core.errors import InputError

# Distances that agree to this share are tied.
TIE = 1e-9
# The most clusters that are tried one by one: all of them at d = 10, or up to order 3 at d = 42.
MAX_ENUMERATED = 100_000


@dataclass(frozen=True)
class Key:
    """The two questions that scoring asks about a model.

    Attributes:
        distances: Gives the distance of the first flip along each cluster's ray, or infinity.
        nearest: Given k, gives distinct clusters, in any order, that include the k nearest.
        exact: False if the distances come from walking in steps, which can miss a thin flip.
        lists_ties: Whether ``nearest`` also includes the clusters that tie with the k-th.
        notes: What the key has found out so far and need not find again, as plain numbers.
    """

    distances: Callable[[Clusters], Floats]
    nearest: Callable[[int], ClustersLike]
    exact: bool = True
    lists_ties: bool = False
    notes: dict[str, int] = field(default_factory=dict)


def every_cluster(dim: int, max_order: int, k: int) -> Clusters:
    """A ``nearest`` for a key that knows no shorter list, whatever k is."""
    if count_clusters(dim, max_order) > MAX_ENUMERATED:
        raise InputError(
            f"At d = {dim} with max_order = {max_order} there are too many clusters to try one by "
            f"one: the limit is {MAX_ENUMERATED:,}. Lower max_order, or define nearest(self, k)."
        )
    return all_clusters(dim, max_order)
