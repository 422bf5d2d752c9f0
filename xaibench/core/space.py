"""A model with an answer key."""

from __future__ import annotations

import math
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import (
    NOT_FINITE,
    Booleans,
    Clusters,
    Floats,
    Integers,
    as_floats,
    as_rows,
    read_only,
)
from xaibench.core.clusters import ClustersLike, all_clusters, as_clusters, directions
from xaibench.core.compiled import kernel
from xaibench.core.errors import InputError, check_integer
from xaibench.core.limits import check_dim, check_k
from xaibench.core.problem import DEFAULT_K, Problem
from xaibench.core.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BACKGROUND_ROWS = 1000
MAX_ENUMERATED_DIM = 10
_RAY_STEPS = 256
_BISECTIONS = 48


class Space:
    """A two-class model, the point to explain, and the true ranking of clusters around it.

    To bring your own, subclass it and define ``flips``. The truth is then measured by walking the
    ray of every cluster, which works up to d = 10. Past that, also define ``nearest``.

    Args:
        source: The point to explain.
        scale: Each feature's unit, or one unit for all.
        label: The source's label, 0 or 1.
        max_distance: Flips farther away than this do not count. The default is 4·√d.
    """

    soft = False

    def __init__(
        self,
        source: ArrayLike,
        scale: ArrayLike = 1.0,
        *,
        label: int = 0,
        max_distance: float | None = None,
    ) -> None:
        point, units = as_floats(source, "The source"), as_floats(scale, "The scale")
        if point.ndim != 1 or not np.isfinite(point).all():
            raise InputError("The source must be a vector of finite numbers.")
        self.dim = check_dim(len(point))
        if units.shape not in ((), point.shape) or not ((units > 0) & (units < np.inf)).all():
            raise InputError(f"The scale must be one positive number, or {self.dim} of them.")
        self.source: Floats = read_only(point)
        self.scale: Floats = read_only(np.broadcast_to(units, point.shape))
        self.label = check_integer("The label", label, 0, 1)
        self.max_distance = 4 * math.sqrt(self.dim) if max_distance is None else max_distance
        if not 0 < self.max_distance < math.inf:
            raise InputError(f"max_distance must be positive and finite, not {max_distance}.")
        self._truths: dict[int, Ranking] = {}

    def flips(self, offsets: Floats) -> Booleans:
        """Whether each row of offsets changes the label. A subclass defines this."""
        raise InputError(f"{type(self).__name__} must define flips(self, offsets).")

    def margins(self, rows: Floats) -> Floats:
        """How far each row lies past the boundary: at least 0 where it flips."""
        if not np.isfinite(rows).all():
            raise InputError(NOT_FINITE)
        flipped = np.asarray(self.flips((rows - self.source) / self.scale))
        if flipped.shape != (len(rows),):
            raise InputError(f"flips must return one value for each row, not {flipped.shape}.")
        return np.where(flipped, 1.0, -1.0)

    def nearest(self, k: int) -> ClustersLike:
        """Distinct clusters, in any order, that include the k of least flip distance."""
        if self.dim > MAX_ENUMERATED_DIM:
            raise InputError(
                f"{type(self).__name__} must define nearest(self, k) at d = {self.dim}: trying "
                f"every cluster is limited to d ≤ {MAX_ENUMERATED_DIM}."
            )
        return self._every_cluster_by_distance[:k]

    @cached_property
    def _every_cluster_by_distance(self) -> Clusters:
        clusters = all_clusters(self.dim)
        return clusters[np.argsort(self.flip_distance(clusters), kind="stable")]

    def ray_distances(self, clusters: Clusters) -> Floats:
        """The first flip along each ray. Define this to replace measurement with a formula."""
        if self.predict(self.source)[0] != self.label:
            raise InputError(f"{type(self).__name__} flips at its own source, which must not flip.")
        rays = self.scale * directions(clusters)
        step = self.max_distance / _RAY_STEPS
        high = np.full(len(rays), np.inf)
        for distance in step * np.arange(1, _RAY_STEPS + 1):
            if len(waiting := np.flatnonzero(np.isinf(high))):
                high[waiting[self.margins(self.source + distance * rays[waiting]) >= 0]] = distance
        if len(found := np.flatnonzero(np.isfinite(high))):
            for _ in range(_BISECTIONS):
                step /= 2
                rows = self.source + (high[found, None] - step) * rays[found]
                high[found[self.margins(rows) >= 0]] -= step
        return high

    @cached_property
    def background(self) -> Floats:
        """Unlabelled rows, Gaussian about the source at its scale."""
        offsets = np.random.RandomState(0).standard_normal((BACKGROUND_ROWS, self.dim))
        return read_only(self.source + self.scale * offsets)

    def predict(self, X: ArrayLike) -> Integers:
        """The label, 0 or 1, of each row."""
        return self._labels(as_rows(X, self.dim))

    def _labels(self, rows: Floats) -> Integers:
        return _labels_from_margins(self.margins(rows), self.label)

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probabilities of class 0 and class 1. They are 0 or 1 unless the space is soft."""
        margins = self.margins(as_rows(X, self.dim))
        return _probabilities_from_margins(margins, self.label, self.soft)

    def flip_distance(self, clusters: ClustersLike | Ranking) -> Floats:
        """The least distance at which each cluster's ray flips; infinite past ``max_distance``."""
        given = clusters.clusters if isinstance(clusters, Ranking) else clusters
        signs = as_clusters(given, self.dim)
        if not signs.any(axis=1).all():
            raise InputError("The zero cluster has no ray, so it has no flip distance.")
        distances = self.ray_distances(signs)
        return np.where(distances <= self.max_distance, distances, np.inf)

    def truth(self, k: int = DEFAULT_K) -> Ranking:
        """The k clusters of least flip distance, nearest first; fewer if fewer flip."""
        k = check_k(k)
        if k not in self._truths:
            clusters = as_clusters(self.nearest(k), self.dim)
            distances = self.flip_distance(clusters)
            kept = np.argsort(distances, kind="stable")[: min(k, np.isfinite(distances).sum())]
            self._truths[k] = Ranking(clusters[kept], distances[kept])
        return self._truths[k]

    def problem(self, budget: int, seed: int = 0) -> Problem:
        """A fresh, metered view of this space for a method, allowing ``budget`` rows."""
        return Problem(
            predict=self._labels,
            predict_proba=self.predict_proba,
            background=lambda: self.background,
            source=self.source,
            scale=self.scale,
            label=self.label,
            max_distance=self.max_distance,
            budget=budget,
            seed=seed,
        )

    def plot(
        self,
        answer: Ranking | None = None,
        *,
        features: tuple[int, int] | None = None,
        ax: Axes | None = None,
    ) -> Axes:
        """Draw the decision boundary in the plane of two features through the source.

        The truth is marked, and a method's ``answer`` too if one is given. By default the features
        are the two that the true clusters move most.
        """
        from xaibench.core.section import plot_section

        return plot_section(self, answer, features, ax)


@kernel
def _labels_from_margins(margins: Floats, label: int) -> Integers:
    labels = np.empty(len(margins), dtype=np.int64)
    finite = True
    for row in range(len(margins)):
        finite &= math.isfinite(margins[row])
        labels[row] = label ^ int(margins[row] >= 0)
    if not finite:
        raise InputError(NOT_FINITE)
    return labels


@kernel
def _probabilities_from_margins(margins: Floats, label: int, soft: bool) -> Floats:
    probabilities = np.empty((len(margins), 2))
    for row, margin in enumerate(margins):
        if not math.isfinite(margin * margin):
            raise InputError(NOT_FINITE)
        flip = 0.5 + margin / (2 * math.sqrt(1 + margin * margin)) if soft else 1.0 * (margin >= 0)
        probabilities[row, 1 - label] = flip
        probabilities[row, label] = 1 - flip
    return probabilities
