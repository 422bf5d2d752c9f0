"""What follows from an answer key, within a space's limits on order and distance."""

from typing import Any, TypeAlias

import numpy as np

from xaibench.core.arrays import Clusters, Floats, as_floats
from xaibench.core.clusters import as_clusters, first_occurrences, to_strings
from xaibench.core.errors import InputError
from xaibench.core.key import TIE, Key
from xaibench.core.limits import DEFAULT_K

# What has been worked out of a key, as JSON can hold it, to spare another process that work.
KnownKey: TypeAlias = dict[str, Any]

# A space may tie all 3^d clusters, so asking for ever more of those that tie has to end somewhere.
_MOST_TIES_SOUGHT = 1024


class GroundTruth:
    """Ranks a key's candidates, and remembers each ranking, since a key may be slow."""

    def __init__(self, key: Key, dim: int, max_order: int, max_distance: float) -> None:
        self._key, self._dim = key, dim
        self._max_order, self._max_distance = max_order, max_distance
        self._rankings: dict[int, tuple[Clusters, Floats]] = {}

    def distances(self, clusters: Clusters) -> Floats:
        """Each cluster's flip distance, or infinity if that is out of reach."""
        distances = as_floats(self._key.distances(clusters), "Ray distances")
        if distances.shape != (len(clusters),) or not (distances > 0).all():
            raise InputError("ray_distances must give each cluster a distance above 0, or inf.")
        return np.where(distances <= self._max_distance, distances, np.inf)

    def ranked(self, k: int) -> tuple[Clusters, Floats]:
        """Those of the key's candidates for the k nearest that count and flip, nearest first."""
        if k not in self._rankings:
            clusters = as_clusters(self._key.nearest(k), self._dim)
            clusters = clusters[first_occurrences(clusters)]
            clusters = clusters[np.count_nonzero(clusters, axis=1) <= self._max_order]
            distances = self.distances(clusters)
            kept = np.argsort(distances, kind="stable")[: np.isfinite(distances).sum()]
            self._rankings[k] = clusters[kept], distances[kept]
        return self._rankings[k]

    def with_ties(self) -> tuple[Clusters, Floats]:
        """The truth by which answers are scored, then the clusters that tie with its last."""
        count = DEFAULT_K if self._key.lists_ties else 2 * DEFAULT_K
        while True:
            clusters, distances = self.ranked(count)
            kept = distances <= distances[:DEFAULT_K].max(initial=0) * (1 + TIE)
            if self._key.lists_ties or kept.sum() < count or count >= _MOST_TIES_SOUGHT:
                return clusters[kept], distances[kept]
            count *= 4

    def known(self) -> KnownKey:
        """All that has been worked out so far."""
        rankings = [(k, to_strings(c), d.tolist()) for k, (c, d) in self._rankings.items()]
        return {"rankings": rankings, "notes": self._key.notes}

    def recall(self, known: KnownKey) -> None:
        """Take over what was worked out for the same space in another process."""
        self._key.notes.update(known["notes"])
        for k, strings, distances in known["rankings"]:
            self._rankings[k] = as_clusters(strings, self._dim), np.array(distances, np.float64)
