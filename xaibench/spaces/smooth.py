"""Smooth spaces: the nearer a ray points to one axis, the sooner it flips."""

import numpy as np

from xaibench.core.alignment import best_aligned
from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import directions
from xaibench.spaces.generated import Boundary


class SmoothBoundary(Boundary):
    """A boundary whose flip distance falls as a cluster aligns with the unit vector ``axis``."""

    def draw(self, stream: np.random.RandomState) -> None:
        axis = stream.standard_normal(self.dim)
        self.axis: Floats = axis / np.linalg.norm(axis)

    def alignments(self, clusters: Clusters) -> Floats:
        # Not a matrix product, whose rounding depends on the batch.
        cosines: Floats = (directions(clusters) * self.axis).sum(axis=1)
        return cosines

    def nearest(self, k: int) -> Clusters:
        return best_aligned(self.axis, k)
