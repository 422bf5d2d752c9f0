"""All that a method sees of a model."""

import hashlib
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import Clusters, Floats, Integers, as_floats, as_rows, read_only
from xaibench.core.clusters import ClustersLike, as_clusters, directions
from xaibench.core.errors import BudgetExhausted, InputError
from xaibench.core.limits import check_budget, check_k, check_seed

DEFAULT_K = 8


class Problem:
    """A metered black box: which clusters flip the label of ``source`` soonest?

    Get one from ``Space.problem``. Every row given to ``predict`` or ``predict_proba`` costs one
    unit of the budget.

    Attributes:
        dim: The number of features.
        k: How many clusters to answer with.
        source: The point to explain.
        label: The model's label for the source, 0 or 1.
        scale: Each feature's unit: a point's offset is (x − source) / scale.
        max_distance: Flips farther away than this do not count.
        max_order: The most features that a cluster may move. In the benchmark it is ``dim``.
        max_calls: How many batches a real model should be sent. In the benchmark it is infinite.
        calls: How many batches have been sent.
        rng: The method's own random generator.
    """

    def __init__(
        self,
        *,
        predict: Callable[[Floats], Integers],
        predict_proba: Callable[[Floats], Floats],
        background: Callable[[], Floats],
        source: Floats,
        scale: Floats,
        label: int,
        max_distance: float,
        budget: int,
        seed: int,
        k: int = DEFAULT_K,
        max_order: int | None = None,
        max_calls: float = np.inf,
        bounds: Floats | None = None,
    ) -> None:
        self.dim = len(source)
        self.k = check_k(k)
        self.source: Floats = read_only(source)
        self.scale: Floats = read_only(scale)
        self.label = label
        self.max_distance = max_distance
        self.max_order = min(max_order or self.dim, self.dim)
        self.max_calls = max_calls
        self.calls = 0
        self.rng = _generator(check_seed(seed), source)
        self._predict = predict
        self._predict_proba = predict_proba
        self._background = background
        self._budget = self._remaining = check_budget(budget, self.dim)
        self._room = None if bounds is None else np.abs(bounds - source) / scale

    @property
    def budget(self) -> int:
        """How many rows the method may query in all."""
        return self._budget

    @property
    def remaining(self) -> int:
        """How many of them are left."""
        return self._remaining

    @cached_property
    def background(self) -> Floats:
        """Unlabelled rows of typical data. Reading them is free; their labels are not."""
        return self._background().copy()

    def predict(self, X: ArrayLike) -> Integers:
        """The label, 0 or 1, of each row."""
        rows = self._affordable(X)
        labels = self._predict(rows)
        self._remaining -= len(rows)
        return labels

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probabilities of class 0 and class 1, as two columns. A hard model gives 0 or 1."""
        rows = self._affordable(X)
        probabilities = self._predict_proba(rows)
        self._remaining -= len(rows)
        return probabilities

    def points(self, clusters: ClustersLike, distances: ArrayLike) -> Floats:
        """The rows that lie at those distances along the clusters' rays. This costs no budget."""
        unit = directions(as_clusters(clusters, self.dim))
        lengths = as_floats(distances, "Distances").reshape(-1, 1)
        if 1 not in (len(lengths), len(unit)) and len(lengths) != len(unit):
            raise InputError(
                f"Give one distance, or one for each of {len(unit)} clusters, not {len(lengths)}."
            )
        return self.source + self.scale * (unit * lengths)

    def reach(self, clusters: Clusters) -> Floats:
        """Where each ray ends: at ``max_distance``, or sooner if a real model's bounds cut it."""
        if self._room is None:
            return np.full(len(clusters), self.max_distance)
        room = np.where(clusters < 0, self._room[0], np.where(clusters > 0, self._room[1], np.inf))
        lengths = np.sqrt(np.count_nonzero(clusters, axis=1).clip(min=1))
        reach: Floats = np.minimum(room.min(axis=1) * lengths, self.max_distance)
        return reach

    def _affordable(self, X: ArrayLike) -> Floats:
        rows = as_rows(X, self.dim)
        if len(rows) > self._remaining:
            raise BudgetExhausted(
                f"A query of {len(rows):,} rows passes the budget: {self._remaining:,} of "
                f"{self._budget:,} are left. Size each batch by problem.remaining."
            )
        self.calls += 1
        return rows

    def __repr__(self) -> str:
        return f"Problem(dim={self.dim}, label={self.label}, remaining={self._remaining})"


def _generator(seed: int, source: Floats) -> np.random.Generator:
    # Hashing the source gives each space its own stream and reveals nothing that the method cannot
    # see. Single precision hides last-digit differences between machines.
    digest = hashlib.sha256(seed.to_bytes(8, "little") + source.astype("<f4").tobytes()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))
