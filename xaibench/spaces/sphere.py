import math

import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.spaces.kernels import sphere_margins
from xaibench.spaces.smooth import SmoothBoundary


class Sphere(SmoothBoundary):
    """A curved boundary: the row to explain lies inside a ball, away from its centre."""

    family_id = 6

    def draw(self, stream: np.random.RandomState) -> None:
        super().draw(stream)
        self.eccentricity = stream.uniform(0.25, 0.75) * math.sqrt(self.dim)
        # About the median of ‖u − centre‖ for a Gaussian offset u.
        self.radius = math.sqrt(self.dim + self.eccentricity**2 - 2 / 3)
        self._centre = -self.eccentricity * self.axis

    def margins(self, rows: Floats) -> Floats:
        return sphere_margins(rows, self.frame, self._centre, self.radius)

    def margin_slopes(self, rows: Floats) -> Floats:
        outward = (rows - self.frame[0]) * self.frame[1] - self._centre
        slopes: Floats = outward / np.linalg.norm(outward, axis=1, keepdims=True).clip(min=1e-300)
        return slopes

    def distances(self, clusters: Clusters) -> Floats:
        along = self.eccentricity * self.alignments(clusters)
        distances: Floats = np.sqrt(along**2 + self.radius**2 - self.eccentricity**2) - along
        return distances
