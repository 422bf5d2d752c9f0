"""Cluster spaces: a point flips when its distance reaches a radius that its cluster sets."""

import math

import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import cluster_of, first_occurrences
from xaibench.core.viterbi import cheapest_separable
from xaibench.spaces.generated import Boundary
from xaibench.spaces.kernels import NARROW, funnel_margins, narrow_funnel_margins

_CALIBRATION_ROWS = 1024


def calibration_clusters(stream: np.random.RandomState, dim: int) -> Clusters:
    """The clusters over which a space's mean cost is taken."""
    return cluster_of(stream.standard_normal((_CALIBRATION_ROWS, dim)))


def radius_line(dim: int, least_cost: float, mean_cost: float) -> tuple[float, float]:
    """The intercept and slope that put the least cost at 0.3·√d and the mean cost at √d.

    A Gaussian offset lies about √d away, so that about half of such offsets flip.
    """
    slope = 0.7 * math.sqrt(dim) / (mean_cost - least_cost)
    return 0.3 * math.sqrt(dim) - slope * least_cost, slope


def draw_centre(stream: np.random.RandomState, dim: int) -> Clusters:
    """A uniform non-zero cluster."""
    while not (centre := stream.randint(-1, 2, size=dim)).any():
        pass
    return centre.astype(np.int8)


class Funnels:
    """The least of floor + Σ wᵢ·|cᵢ − centreᵢ| over several funnels, given as one row each."""

    def __init__(self, centres: Clusters, weights: Floats, floors: Floats) -> None:
        self.centres, self.weights, self.floors = centres, weights, floors
        signs = np.array([-1.0, 0.0, 1.0])[:, None]
        self.tables = weights[:, None, :] * np.abs(signs - centres[:, None, :])

    def __call__(self, clusters: Clusters) -> Floats:
        steps = np.abs(clusters - self.centres[:, None, :])
        least: Floats = (np.einsum("fni,fi->nf", steps, self.weights) + self.floors).min(axis=1)
        return least

    def nearest(self, k: int) -> Clusters:
        """Each funnel's own k best, which together hold the k best overall."""
        clusters = np.vstack([cheapest_separable(table, k) for table in self.tables])
        return clusters[first_occurrences(clusters)]

    def margins(self, rows: Floats, frame: Floats) -> Floats:
        margins = narrow_funnel_margins if rows.shape[1] < NARROW else funnel_margins
        return margins(rows, frame, self.tables, self.floors)


class FunnelsBoundary(Boundary):
    """A boundary whose cost is the least of one or more funnels."""

    def draw_costs(self, stream: np.random.RandomState) -> Funnels:
        raise NotImplementedError

    def draw(self, stream: np.random.RandomState) -> None:
        self.costs = costs = self.draw_costs(stream)
        self.least_cost = costs.floors.min()
        self.mean_cost = costs(calibration_clusters(stream, self.dim)).mean()
        intercept, slope = radius_line(self.dim, self.least_cost, self.mean_cost)
        self.radii = Funnels(costs.centres, slope * costs.weights, intercept + slope * costs.floors)

    def margins(self, rows: Floats) -> Floats:
        return self.radii.margins(rows, self.frame)

    def distances(self, clusters: Clusters) -> Floats:
        return self.radii(clusters)

    def nearest(self, k: int) -> Clusters:
        return self.radii.nearest(k)


def draw_weights(stream: np.random.RandomState, count: int, dim: int) -> Floats:
    return stream.uniform(0.1, 1, (count, dim))
