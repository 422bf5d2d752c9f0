"""All that a method sees of a model."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import Floats, Integers, as_floats, as_rows, read_only
from xaibench.core.clusters import ClustersLike, as_clusters, directions
from xaibench.core.errors import InputError, require_extra
from xaibench.core.limits import DEFAULT_K, check_budget, check_k, check_seed
from xaibench.core.meter import Meter
from xaibench.core.model import Model
from xaibench.core.nearest_flips import NearestFlips

if TYPE_CHECKING:
    from xaibench.core.estimator import MeteredClassifier
    from xaibench.core.torch_module import MeteredModule


class Problem:
    """A metered black box: which clusters flip the label of ``source`` soonest?

    Get one from ``Space.problem``. Every row sent to the model costs one query. Copies and threads
    share one budget, and a query from another process is refused.

    Attributes:
        dim: The number of features.
        k: How many clusters to answer with.
        source: The point to explain.
        label: The model's label for the source, 0 or 1.
        scale: Each feature's unit: a point's offset is (x − source) / scale.
        max_distance: Flips farther away than this do not count.
        max_order: The most features that a cluster in the answer may move.
        access: What the model gives: ``"labels"``, ``"probabilities"`` or ``"gradients"``.
        rng: The method's own random generator.

    Example:
        >>> problem = xb.make_space("plane", dim=4).problem(budget=10)
        >>> labels = problem.predict(problem.background[:3])
        >>> problem.remaining
        7
    """

    def __init__(
        self,
        model: Model,
        *,
        background: Callable[[], Floats],
        source: Floats,
        scale: Floats,
        label: int,
        max_distance: float,
        budget: int,
        seed: int,
        k: int = DEFAULT_K,
        max_order: int | None = None,
    ) -> None:
        self.dim = len(source)
        self.k = check_k(k)
        self.source: Floats = read_only(source)
        self.scale: Floats = read_only(scale)
        self.label = label
        self.max_distance = max_distance
        self.max_order = min(max_order or self.dim, self.dim)
        self.access = model.access
        self.rng = _generator(check_seed(seed), source)
        self._background = background
        self._budget = check_budget(budget, self.dim)
        nearest_flips = NearestFlips(self.source, self.scale, label, self.k, self.max_order)
        self._meter = Meter(model, self._budget, nearest_flips)

    @property
    def budget(self) -> int:
        """How many rows the method may query in all."""
        return self._budget

    @property
    def remaining(self) -> int:
        """How many of them are left."""
        return self._meter.remaining

    @property
    def calls(self) -> int:
        """How many batches have been sent."""
        return self._meter.calls

    @cached_property
    def background(self) -> Floats:
        """Unlabelled rows of typical data. Reading them is free; their labels are not."""
        return self._background().copy()

    def predict(self, X: ArrayLike) -> Integers:
        """The label, 0 or 1, of each row of ``X``, which is n × d or one row.

        Example:
            >>> problem = xb.make_space("plane", dim=4).problem(budget=10)
            >>> problem.predict(problem.source) == problem.label
            array([ True])
        """
        return self._meter.labels(as_rows(X, self.dim))

    def predict_proba(self, X: ArrayLike) -> Floats:
        """The probabilities of class 0 and class 1 for each row of ``X``, as two columns.

        They are 0 and 1 if the model gives only labels.

        Example:
            >>> problem = xb.make_space("plane", dim=4, soft=True).problem(budget=10)
            >>> problem.predict_proba(problem.background[:3]).shape
            (3, 2)
        """
        return self._meter.probabilities(as_rows(X, self.dim))

    def gradient(self, X: ArrayLike) -> Floats:
        """The slopes of P(class 1) per unit of x at each row of ``X``. A row costs one query.

        Example:
            >>> space = xb.make_space("plane", dim=4, gradients=True)
            >>> problem = space.problem(budget=1)
            >>> xb.Ranking.from_slopes(problem, problem.gradient(problem.source)) == space.truth()
            True
        """
        return self.proba_and_gradient(X)[1]

    def proba_and_gradient(self, X: ArrayLike) -> tuple[Floats, Floats]:
        """Both ``predict_proba(X)`` and ``gradient(X)``, for one query a row.

        Example:
            >>> problem = xb.make_space("plane", dim=4, gradients=True).problem(budget=1)
            >>> [part.shape for part in problem.proba_and_gradient(problem.source)]
            [(1, 2), (1, 4)]
        """
        return self._meter.gradients(as_rows(X, self.dim))

    def as_estimator(self) -> MeteredClassifier:
        """The model as a fitted scikit-learn classifier, for libraries that expect one.

        It takes arrays and frames, whose columns it reads by position. Each row costs one query.

        Example:
            >>> problem = xb.make_space("plane", dim=4).problem(budget=10)
            >>> model = problem.as_estimator()
            >>> model.predict_proba(problem.background[:3]).shape, problem.remaining
            ((3, 2), 7)
        """
        from xaibench.core.estimator import MeteredClassifier

        return MeteredClassifier(self._meter, self.dim)

    def as_module(self) -> MeteredModule:
        """The model as a torch module that returns the probabilities of class 0 and class 1.

        A row's forward and backward pass together cost one query. The backward pass needs a model
        with gradients, and the module has no layers to read. It needs the ``torch`` extra.

        Example:
            >>> import torch
            >>> problem = xb.make_space("plane", dim=4, gradients=True).problem(budget=10)
            >>> x = torch.tensor(problem.source[None], requires_grad=True)
            >>> problem.as_module()(x)[0, 1].backward()
            >>> tuple(x.grad.shape), problem.remaining
            ((1, 4), 9)
        """
        require_extra("problem.as_module()", "torch", "torch")
        from xaibench.core.torch_module import MeteredModule

        return MeteredModule(self._meter, self.dim, has_gradients=self.access == "gradients")

    def flips_seen(self) -> Floats:
        """The nearest flipped row of each of the k nearest clusters, among all rows sent so far.

        Example:
            >>> problem = xb.make_space("plane", dim=4).problem(budget=1000)
            >>> labels = problem.predict(problem.background)
            >>> problem.flips_seen().shape
            (8, 4)
        """
        return self._meter.flips_seen()

    def points(self, clusters: ClustersLike, distances: ArrayLike) -> Floats:
        """The rows that lie at ``distances`` along the rays of ``clusters``, for no query.

        Example:
            >>> problem = xb.make_space("published", dim=2).problem(budget=0)
            >>> problem.points(["+0", "0-"], [1, 2]).tolist()
            [[1.0, 0.0], [0.0, -2.0]]
        """
        unit = directions(as_clusters(clusters, self.dim))
        lengths = as_floats(distances, "Distances").reshape(-1, 1)
        if 1 not in (len(lengths), len(unit)) and len(lengths) != len(unit):
            raise InputError(
                f"Give one distance, or one for each of {len(unit)} clusters, not {len(lengths)}."
            )
        return self.source + self.scale * (unit * lengths)

    def __getstate__(self) -> dict[str, Any]:
        # A copy takes the background's rows, since the function that makes them leads to the space.
        return vars(self) | {"_background": self.background.copy}

    def __repr__(self) -> str:
        return f"Problem(dim={self.dim}, label={self.label}, remaining={self.remaining})"


def _generator(seed: int, source: Floats) -> np.random.Generator:
    # Hashing the source gives each space its own stream and reveals nothing that the method cannot
    # see. Single precision hides last-digit differences between machines.
    digest = hashlib.sha256(seed.to_bytes(8, "little") + source.astype("<f4").tobytes()).digest()
    return np.random.default_rng(int.from_bytes(digest, "little"))
