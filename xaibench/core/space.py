"""A model, the point to explain, and an answer key."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import (
    NOT_FINITE,
    Booleans,
    Floats,
    Integers,
    as_floats,
    as_rows,
    read_only,
)
from xaibench.core.clusters import ClustersLike, as_clusters
from xaibench.core.errors import InputError, check_integer
from xaibench.core.ground_truth import GroundTruth
from xaibench.core.key import Key, every_cluster
from xaibench.core.limits import BACKGROUND_ROWS, DEFAULT_K, MAX_DIM, check_dim, check_k
from xaibench.core.measured import RayWalker
from xaibench.core.model import Model
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def default_max_distance(max_order: int) -> float:
    """Far enough for each feature of the largest cluster to move four units."""
    return 4 * math.sqrt(max_order)


class Space:
    """A two-class model, the point to explain, and the true ranking of clusters around it.

    To bring your own, subclass it and define ``flips(self, offsets)``, which tells whether each
    row of offsets changes the label. The key is then measured by walking every cluster's ray in
    small steps. Two more methods are optional:

    - ``ray_distances(self, clusters)`` gives each ray's first flip, which makes the key exact.
    - ``nearest(self, k)`` gives clusters that include the k nearest. It is needed past 100,000
      clusters, which is d = 10 with no ``max_order``.

    Args:
        source: The point to explain.
        scale: Each feature's unit, or one unit for all.
        label: The source's label, 0 or 1.
        max_distance: Flips farther away than this do not count. The default is 4·√max_order.
        max_order: The most features that a cluster may move. The default is all of them.
        black_box, answer_key, make_background: The parts of a built-in space, which needs no
            subclass.

    Attributes:
        access: What a method gets: ``"labels"``, ``"probabilities"`` or ``"gradients"``.
        exact: Whether the key is exact, and not measured in steps.

    Example:
        >>> class Corner(xb.Space):
        ...     def flips(self, offsets):
        ...         return offsets.min(axis=1) > 1
        >>> Corner(source=[0, 0]).truth()
        Ranking(['++'])
    """

    def __init__(
        self,
        source: ArrayLike,
        scale: ArrayLike = 1.0,
        *,
        label: int = 0,
        max_distance: float | None = None,
        max_order: int | None = None,
        black_box: Model | None = None,
        answer_key: Key | None = None,
        make_background: Callable[[], Floats] | None = None,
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
        order = self.dim if max_order is None else max_order
        self.max_order = min(check_integer("max_order", order, 1, MAX_DIM), self.dim)
        self.max_distance = (
            default_max_distance(self.max_order) if max_distance is None else max_distance
        )
        if not 0 < self.max_distance < math.inf:
            raise InputError(f"max_distance must be positive and finite, not {max_distance}.")
        self.black_box = black_box or Model(self._labels_by_flips)
        self.answer_key = answer_key or self._key_of_subclass()
        self.access, self.exact = self.black_box.access, self.answer_key.exact
        self._make_background = make_background
        self.ground_truth = GroundTruth(
            self.answer_key, self.dim, self.max_order, self.max_distance
        )

    @cached_property
    def background(self) -> Floats:
        """Unlabelled rows of typical data: by default, Gaussian about the source at its scale."""
        if self._make_background:
            return read_only(self._make_background())
        offsets = np.random.RandomState(0).standard_normal((BACKGROUND_ROWS, self.dim))
        return read_only(self.source + self.scale * offsets)

    def predict(self, X: ArrayLike) -> Integers:
        """The label, 0 or 1, of each row of ``X``, with no budget.

        Example:
            >>> space = xb.make_space("plane", dim=4)
            >>> space.predict(space.source) == space.label
            array([ True])
        """
        return self.black_box.labels(as_rows(X, self.dim))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probabilities of class 0 and class 1 for each row of ``X``, with no budget.

        Example:
            >>> space = xb.make_space("plane", dim=4, soft=True)
            >>> space.predict_proba(space.background).shape
            (1000, 2)
        """
        return self.black_box.probabilities_or_labels(as_rows(X, self.dim))

    def flip_distance(self, clusters: ClustersLike | Ranking) -> Floats:
        """The least distance at which each of ``clusters`` flips; infinite past ``max_distance``.

        Example:
            >>> xb.make_space("plane", dim=2).flip_distance(["++", "--"]).round(2).tolist()
            [inf, 2.28]
        """
        given = clusters.clusters if isinstance(clusters, Ranking) else clusters
        signs = as_clusters(given, self.dim)
        if not signs.any(axis=1).all():
            raise InputError("The zero cluster has no ray, so it has no flip distance.")
        return self.ground_truth.distances(signs)

    def truth(self, k: int = DEFAULT_K) -> Ranking:
        """The ``k`` clusters of least flip distance, nearest first; fewer if fewer flip.

        Example:
            >>> xb.make_space("basins", dim=2, instance=1).truth(3)
            Ranking(['--', '-0', '0-'])
        """
        clusters, distances = self.ground_truth.ranked(check_k(k))
        return Ranking(clusters[:k], distances[:k])

    def problem(self, budget: int, seed: int = 0) -> Problem:
        """A fresh, metered view of this space for a method.

        Args:
            budget: How many rows the method may query.
            seed: Seeds ``problem.rng``.

        Example:
            >>> xb.make_space("plane", dim=4).problem(budget=400).remaining
            400
        """
        return Problem(
            self.black_box,
            background=lambda: self.background,
            source=self.source,
            scale=self.scale,
            label=self.label,
            max_distance=self.max_distance,
            max_order=self.max_order,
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
        """Draw the decision boundary in a plane through the source, and mark the truth on it.

        Args:
            answer: A method's answer, to mark beside the truth.
            features: Two features whose plane to draw. By default the plane is the one that shows
                the nearest true cluster and the answer's first.
            ax: The axes to draw on. By default a new figure is made.

        Example:
            >>> ax = xb.make_space("sphere", dim=2).plot()
        """
        from xaibench.core.section import plot_section

        return plot_section(self, answer, features, ax)

    def _key_of_subclass(self) -> Key:
        nearest = getattr(self, "nearest", None)
        candidates = nearest or partial(every_cluster, self.dim, self.max_order)
        if ray_distances := getattr(self, "ray_distances", None):
            return Key(ray_distances, candidates, lists_ties=not nearest)
        walker = RayWalker(self._checked_flips, candidates, self.dim, self.max_distance)
        return walker.as_key(lists_ties=not nearest)

    def _labels_by_flips(self, rows: Floats) -> Integers:
        if not np.isfinite(rows).all():
            raise InputError(NOT_FINITE)
        return self._checked_flips((rows - self.source) / self.scale).astype(np.int64) ^ self.label

    def _checked_flips(self, offsets: Floats) -> Booleans:
        if not (flips := getattr(self, "flips", None)):
            raise InputError(f"{type(self).__name__} must define flips(self, offsets).")
        flipped = np.asarray(flips(offsets), dtype=bool)
        if flipped.shape != (len(offsets),):
            raise InputError(f"flips must return one value for each row, not {flipped.shape}.")
        return flipped
