import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.viterbi import cheapest_on_chain
from xaibench.spaces.generated import Boundary
from xaibench.spaces.kernels import NARROW, chain_margins, narrow_chain_margins
from xaibench.spaces.radii import calibration_clusters, radius_line


class Coupled(Boundary):
    """Each feature's effect depends on two others, and a method is not told which."""

    family_id = 4

    def draw(self, stream: np.random.RandomState) -> None:
        # Unsigned indices spare the kernel a check for negative ones.
        self.chain = stream.permutation(self.dim).astype(np.uint32)
        self.tables = stream.uniform(0, 1, (self.dim - 1, 3, 3))
        self.least_cost = self._costs(self.nearest(1))[0]
        self.mean_cost = self._costs(calibration_clusters(stream, self.dim)).mean()
        self._intercept, self._slope = radius_line(self.dim, self.least_cost, self.mean_cost)
        self._radius_tables = self._slope * self.tables

    def _costs(self, clusters: Clusters) -> Floats:
        states = clusters[:, self.chain] + 1
        links = np.arange(self.dim - 1)
        costs: Floats = self.tables[links, states[:, :-1], states[:, 1:]].sum(axis=1)
        return costs

    def margins(self, rows: Floats) -> Floats:
        margins = narrow_chain_margins if self.dim < NARROW else chain_margins
        return margins(rows, self.frame, self.chain, self._radius_tables, self._intercept)

    def distances(self, clusters: Clusters) -> Floats:
        return self._intercept + self._slope * self._costs(clusters)

    def nearest(self, k: int) -> Clusters:
        return cheapest_on_chain(self.tables, k)[:, np.argsort(self.chain)]
