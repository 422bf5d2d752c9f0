"""The cost of changing features of one base cluster, measured as a change in flip distance."""

import numpy as np

from xaibench.core.arrays import Booleans, Clusters, Floats, Integers
from xaibench.search.ledger import Ledger

_SAMPLE = 8


class Steps:
    """Measures steps from a base cluster, to ``bits`` binary digits of a typical step's cost.

    Each feature can take two other signs. ``others[choice, feature]`` lists them.
    """

    def __init__(self, ledger: Ledger, base: int, bits: int) -> None:
        self._ledger, self._base, self.bits = ledger, base, bits
        self.dim, self.rng = ledger.problem.dim, ledger.problem.rng
        self._cluster = ledger.clusters[base].copy()
        self.others: Clusters = (self._cluster + np.array([[2], [3]], dtype=np.int8)) % 3 - 1
        choices, features = np.divmod(np.arange(2 * self.dim), self.dim)
        self._singles = self._step(np.full(len(features), base), choices, features).reshape(2, -1)

        sample = self._singles[0, self.rng.permutation(self.dim)[:_SAMPLE]]
        distance = ledger.guess[base]
        ledger.probe(sample, distance * (1 + 2 / self.dim), distance / self.dim)
        ledger.measure(sample, share=0.5 / self.dim)
        self._typical = max(float(np.abs(self.costs(sample)).mean()), 1e-9 * distance)
        self._width = self._typical / 2**bits
        # The base enters every cost, so it is measured more finely.
        self._measure(np.array([base]), 0.0, self._width / 8)

    def costs(self, ids: Integers) -> Floats:
        """How much farther than the base each cluster flips. One that never does gets the limit."""
        distances = np.minimum(self._ledger.guess[ids], self._ledger.problem.max_distance)
        costs: Floats = distances - self._ledger.guess[self._base]
        return costs

    def measure_singles(self, choices: Integers, features: Integers) -> Integers:
        """Measure the base with one feature changed, for each feature, and return the ids."""
        ids: Integers = self._singles[choices, features]
        self._measure(np.unique(ids), self._typical, self._width)
        return ids

    def move_group(self, group: Booleans) -> Integers:
        """Measure the base with a whole group of features changed at random, and return its id."""
        changed = self.others[self.rng.integers(2, size=self.dim), np.arange(self.dim)]
        ids = self._ledger.add(np.where(group, changed, self._cluster)[None])
        self._measure(ids, self._typical * group.sum(), self._width / 4, steps_off=2)
        return ids

    def cost_changes(self, contexts: Integers, features: Integers) -> Booleans:
        """Whether each feature's step has another cost from the cluster in ``contexts``.

        If not, the two costs add up. So it takes at most two queries, one at each end of the range
        in which the brackets put that sum.
        """
        ledger = self._ledger
        choices = self.rng.integers(2, size=len(features))
        singles = self.measure_singles(choices, features)
        ids = self._step(contexts, choices, features)
        least = ledger.low[contexts] + ledger.low[singles] - ledger.high[self._base]
        most = ledger.high[contexts] + ledger.high[singles] - ledger.low[self._base]
        ledger.probe(ids, most, self._typical / 2)
        ledger.probe(ids, least, self._typical / 2)
        outside = (ledger.low[ids] >= most) | (ledger.high[ids] <= least)
        changed: Booleans = outside & np.isfinite(most)
        return changed

    def corrections(self, first: Integers, second: Integers) -> Floats:
        """For each pair and its 2 × 2 choices, the cost of both steps less that of each alone."""
        pair, one, other = np.indices((len(first), 2, 2)).reshape(3, -1)
        moved = self.measure_singles(one, first[pair])
        separately = self.costs(moved) + self.costs(self.measure_singles(other, second[pair]))
        ids = self._step(moved, other, second[pair])
        self._measure(ids, separately - self._typical / 2, self._width)
        return (self.costs(ids) - separately).reshape(-1, 2, 2)

    def _step(self, origins: Integers, choices: Integers, features: Integers) -> Integers:
        clusters = self._ledger.clusters[origins]
        clusters[np.arange(len(features)), features] = self.others[choices, features]
        return self._ledger.add(clusters)

    def _measure(
        self, ids: Integers, expected_cost: float | Floats, width: float, steps_off: float = 0.5
    ) -> None:
        ledger = self._ledger
        expected = np.broadcast_to(ledger.guess[self._base] + expected_cost, ids.shape)
        wide = ledger.high[ids] > ledger.low[ids] + width
        ledger.probe(ids[wide], expected[wide], steps_off * self._typical)
        ledger.measure(ids, width=width)
