import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.spaces.kernels import plane_margins
from xaibench.spaces.smooth import SmoothBoundary


class Plane(SmoothBoundary):
    """A linear model, whose boundary is flat, as LIME assumes."""

    family_id = 5

    def draw(self, stream: np.random.RandomState) -> None:
        super().draw(stream)
        self.threshold = stream.uniform(0.2, 0.5)

    def margins(self, rows: Floats) -> Floats:
        return plane_margins(rows, self.frame, self.axis, self.threshold)

    def margin_slopes(self, rows: Floats) -> Floats:
        return np.broadcast_to(self.axis, rows.shape)

    def distances(self, clusters: Clusters) -> Floats:
        cosines = self.alignments(clusters)
        never = np.full(len(clusters), np.inf)
        distances: Floats = np.divide(self.threshold, cosines, out=never, where=cosines > 0)
        return distances
