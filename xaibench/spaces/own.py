"""Spaces around rows of a user's own classifier."""

import hashlib
import time
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from xaibench.core.arrays import Floats
from xaibench.core.clusters import count_clusters
from xaibench.core.errors import InputError, check_integer
from xaibench.core.key import MAX_ENUMERATED, Key, every_cluster
from xaibench.core.limits import MAX_DIM
from xaibench.core.measured import COARSE_STEPS, RayWalker, fine_steps
from xaibench.core.model import Access, Model
from xaibench.core.space import Space, default_max_distance
from xaibench.models.classifier import Classifier, two_class_model
from xaibench.models.exact_key import ExactKey, check_affordable
from xaibench.models.reading import Unreadable
from xaibench.spaces.own_copy import ExactCopy
from xaibench.spaces.own_rows import OwnRows

# The longest that one row's measured key may be expected to take.
MAX_MEASURING_SECONDS = 300
_TIMED_ROWS = 1000


def model_space(model: Any, x: Any, data: Any, *, max_order: int = 3) -> Space:
    """A space around one row of your own classifier, to score explanations of that model.

    The key is exact for trees, linear models and ReLU networks, also behind scalers in a pipeline.
    For any other model it is measured in steps. With more than two classes, the row's own class is
    label 0 and any other is a flip.

    Args:
        model: A fitted classifier, a pipeline, a torch module or a function of rows.
        x: The row to explain.
        data: Typical rows. They give each column its scale, and are the method's background.
        max_order: The most features that may move together.

    Returns:
        A space whose ``features`` are the columns that move. Its ``fixed`` says why others do not.

    Example:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> data, labels = load_iris(return_X_y=True)
        >>> model = DecisionTreeClassifier(random_state=0).fit(data, labels)
        >>> space = xb.model_space(model, data[0], data)
        >>> space.exact, space.truth(1)
        (True, Ranking(['000+']))
    """
    return OwnModel(model, data, max_order, x=x).around(x)


class OwnModel:
    """A user's model and table, read once for all the spaces around its rows.

    Args:
        x: The row to explain, if it is one of its own.
        places: Otherwise the places in ``data`` of the rows to explain. By default it is all.

    Attributes:
        features: The columns that move.
        fixed: Why each other column does not.
        why_measured: Why the key is not exact, or None if it is.
        rows_with_gaps: The rows that have no space, as they lack the value of a feature.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        max_order: int = 3,
        *,
        x: Any = None,
        places: Sequence[int] | None = None,
    ) -> None:
        max_order = check_integer("max_order", max_order, 1, MAX_DIM)
        self._rows = rows = OwnRows(model, data, x)
        self.features, self.fixed, self.dim = rows.features, rows.fixed, len(rows.features)
        self.max_order = min(max_order, self.dim)
        self.rows_with_gaps = set(np.flatnonzero(np.isnan(rows.values).any(axis=1)).tolist())
        self._copy: ExactCopy | None = None
        self.why_measured: str | None = None
        explained = rows.table.frame if x is None else rows.table.row(x).set_axis(["x"])
        if places is not None:
            explained = explained.iloc[[place for place in places if place < len(explained)]]
        try:
            self._copy = ExactCopy(model, rows, explained)
        except Unreadable as reason:
            self.why_measured = str(reason)
        self.exact = self._copy is not None

        row, source = rows.typical()
        copied = self._copy.at(row, source) if self._copy else None
        if copied:
            check_affordable(copied, self.dim, self.max_order)
        else:
            self._check_measurable(row, source)
        self.access: Access = self._model(row, source, copied).access

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the data, of the model's output on a sample, and of the limit on the order."""
        frame, sample = self._rows.table.frame, self._rows.sample
        chances = None if sample.probabilities is None else sample.probabilities.round(6).tolist()
        digest = hashlib.sha256(repr([sample.labels.tolist(), chances, self.max_order]).encode())
        digest.update(pd.util.hash_pandas_object(frame, index=False).to_numpy().tobytes())
        return digest.hexdigest()

    def __len__(self) -> int:
        return len(self._rows.values)

    def space(self, row: int) -> Space:
        """The space around a row of the data, by its place."""
        return self._space(self._rows.table.frame.iloc[[row]], self._rows.values[row])

    def around(self, x: Any) -> Space:
        row = self._rows.table.row(x)
        return self._space(row, self._rows.values_of(row)[0])

    def _space(self, row: pd.DataFrame, source: Floats) -> Space:
        rows = self._rows
        if gaps := [self.features[place] for place in np.flatnonzero(np.isnan(source))]:
            raise InputError(f"The row has no value in {gaps}, so those features cannot move.")
        copied = self._copy.at(row, source) if self._copy else None
        model = self._model(row, source, copied)
        label = int(model.labels(source[None])[0])
        space = ModelSpace(
            source,
            rows.scale,
            label=label,
            max_order=self.max_order,
            black_box=model,
            answer_key=self._key(source, copied, model, label),
            make_background=partial(rows.background, source),
        )
        space.features, space.fixed = self.features, self.fixed
        return space

    def _model(self, row: pd.DataFrame, source: Floats, copied: Classifier | None) -> Model:
        """The copy answers where it can, since it is far quicker than the user's own library."""
        original = self._rows.model(row, source)
        if not (self._copy and copied):
            return original
        model = two_class_model(copied, source)
        return (
            model if self._copy.has_probabilities else Model(model.labels, original.probabilities)
        )

    def _key(self, source: Floats, copied: Classifier | None, model: Model, label: int) -> Key:
        scale, max_distance = self._rows.scale, default_max_distance(self.max_order)
        if copied:
            return ExactKey(copied, source, scale, self.max_order, max_distance).as_key()
        flips = partial(_flips, model, source, scale, label)
        candidates = partial(every_cluster, self.dim, self.max_order)
        return RayWalker(flips, candidates, self.dim, max_distance).as_key(lists_ties=True)

    def _check_measurable(self, row: pd.DataFrame, source: Floats) -> None:
        clusters = count_clusters(self.dim, self.max_order)
        cause = f"The key of this model must be measured in steps, since {self.why_measured}."
        if clusters > MAX_ENUMERATED:
            raise InputError(
                f"{cause} That is limited to {MAX_ENUMERATED:,} clusters, and {self.dim} features "
                f"have more with max_order = {self.max_order}: lower max_order."
            )
        labels, start = self._rows.model(row, source).labels, time.perf_counter()
        labels(source[None])
        one_call, start = time.perf_counter() - start, time.perf_counter()
        labels(np.tile(source, (_TIMED_ROWS, 1)))
        per_row = max(time.perf_counter() - start - one_call, 0) / _TIMED_ROWS
        seconds = per_row * clusters * (COARSE_STEPS + fine_steps(clusters))
        if seconds > MAX_MEASURING_SECONDS:
            raise InputError(
                f"{cause} At this model's speed that would take about {seconds:,.0f} s for each "
                f"row, and the limit is {MAX_MEASURING_SECONDS}: lower max_order."
            )


class ModelSpace(Space):
    """A space that knows which columns of the user's table its features are."""

    features: list[Any]
    fixed: dict[Any, str]

    def __repr__(self) -> str:
        key = "exact" if self.exact else "measured"
        held = f", fixed={self.fixed}" if self.fixed else ""
        return f"ModelSpace(dim={self.dim}, max_order={self.max_order}, key={key!r}{held})"


def _flips(model: Model, source: Floats, scale: Floats, label: int, offsets: Floats) -> Any:
    return model.labels(source + scale * offsets) != label
