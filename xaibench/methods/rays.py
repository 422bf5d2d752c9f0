"""RayS (Chen and Gu, 2020), extended from signs to −1, 0 and +1."""

import heapq
import math
from contextlib import suppress

import numpy as np

from xaibench.core.arrays import Clusters, Integers
from xaibench.core.errors import BudgetExhausted
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.sampling import random_clusters

# A long stride needs no fine measurement: a share of the gain is enough.
_SHARE_OF_GAIN = 0.25
# At low dimensions every ray is soon known, and restarts no longer spend anything.
_IDLE_RESTARTS = 10
# Indexed by a feature's sign, these give each of its two other signs.
_TURNS = np.array([[1, -1, 0], [-1, 0, 1]], dtype=np.int8)


def rays(problem: Problem) -> Ranking:
    """Descend from random clusters until the budget ends, and answer with the nearest rays."""
    search = _Search(problem)
    idle = 0
    with suppress(BudgetExhausted):
        while idle < _IDLE_RESTARTS:
            before = problem.remaining
            search.descend()
            idle = idle + 1 if problem.remaining == before else 0
    return search.answer()


class _Search:
    """The current ray, and what is known of every ray that has been tried."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        # The share of its distance to which a ray is bisected. One feature changes that distance by
        # about 1/max_order, and a large budget can afford to tell smaller changes apart.
        order = problem.max_order
        self.tolerance = 10 / max(100 * order, problem.budget * order // problem.dim)
        # A ray does not flip at its low distance, and flips at its high one.
        self.low: dict[bytes, float] = {}
        self.high: dict[bytes, float] = {}
        self.cluster: Clusters = np.zeros(problem.dim, dtype=np.int8)
        self.distance = problem.max_distance

    def descend(self) -> None:
        """Change blocks of features, halving the blocks after each pass, until nothing helps."""
        dim, rng = self.problem.dim, self.problem.rng
        self.cluster = random_clusters(self.problem, 1)[0]
        self.distance = self.problem.max_distance
        self._try(self.cluster)
        size = self.problem.max_order
        while True:
            before = self.cluster
            features = rng.permutation(dim)
            for first in range(0, dim, size):
                self._turn(features[first : first + size])
            if size == 1 and self.cluster is before:
                return
            size = (size + 1) // 2

    def _turn(self, block: Integers) -> None:
        """Try both other signs for the block's features."""
        start = self.cluster
        signs = start[block]
        for turn in _TURNS:
            candidate = start.copy()
            candidate[block] = turn[signs]
            self._make_room(candidate, block)
            self._try(candidate)

    def _make_room(self, cluster: Clusters, block: Integers) -> None:
        """Put random features outside the block back to 0, until the order is within its limit."""
        if (excess := np.count_nonzero(cluster) - self.problem.max_order) > 0:
            outside = cluster.copy()
            outside[block] = 0
            cluster[self.problem.rng.permutation(outside.nonzero()[0])[:excess]] = 0

    def _try(self, cluster: Clusters) -> None:
        """If the ray flips at the current distance, bisect it and make it the current ray."""
        if not self._flips(cluster, self.distance):
            return
        self.cluster, key = cluster, cluster.tobytes()
        stride = self.high[key] / self.problem.max_order
        while True:
            low, high = self.low.get(key, 0.0), self.high[key]
            gain = self.distance - high if self.distance < self.problem.max_distance else 0.0
            enough = max(self.tolerance * high, _SHARE_OF_GAIN * gain)
            if high - low <= max(enough, 1e-12 * self.problem.max_distance):
                break
            # Most gains are small, so step down by doubling strides before halving.
            self._flips(cluster, max((low + high) / 2, high - stride))
            stride *= 2
        # A ray that flips where this one does not is nearer for certain, so a descent never cycles.
        self.distance = low

    def _flips(self, cluster: Clusters, distance: float) -> bool:
        """Whether the ray flips at that distance. It costs a query unless that is known."""
        key, problem = cluster.tobytes(), self.problem
        if distance >= self.high.get(key, math.inf):
            return True
        order = len(key) - key.count(0)
        if not order or distance <= self.low.get(key, 0.0):
            return False
        row = cluster * (distance / math.sqrt(order))
        row *= problem.scale
        row += problem.source
        flipped = bool(problem.predict(row)[0] != problem.label)
        (self.high if flipped else self.low)[key] = distance
        return flipped

    def answer(self) -> Ranking:
        nearest = heapq.nsmallest(self.problem.k, self.high, key=self.high.__getitem__)
        clusters = np.frombuffer(b"".join(nearest), dtype=np.int8).reshape(-1, self.problem.dim)
        points = self.problem.points(clusters, [self.high[key] for key in nearest])
        # A small budget measures fewer than k rays, and this fills the places left.
        filled = Ranking.from_points(self.problem, points)
        return Ranking(filled.clusters, filled.distances)
