"""What ``explain`` returns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xaibench.core.errors import InputError
from xaibench.core.ranking import Ranking
from xaibench.explanation.printing import describe
from xaibench.foreign.features import Feature

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """The nearest ways found to change a model's label for one row. Print it to read them.

    Attributes:
        x: The explained row, as a one-row frame.
        label: The model's label for it.
        ranking: Whether each answer raises or lowers each column, with its distance in standard
            deviations. A changed category counts as raised.
        points: The flipped rows, nearest first. The model has confirmed each one.
        labels: The model's label for each of them.
        features: What each column or one-hot group was taken to be. See also ``kinds``.
        fixed: The columns that were held fixed, and why.
        queries: How many rows the model was sent.

    Example:
        >>> data = np.array([[age, debt] for age in range(20, 70) for debt in range(10)])
        >>> found = xb.explain(lambda rows: rows[:, 0] >= 45, [40, 3], data)
        >>> found.frame[["feature", "from", "to"]]
           feature  from    to
        0        0  40.0  45.0
    """

    x: pd.DataFrame
    label: Any
    ranking: Ranking
    points: pd.DataFrame
    labels: list[Any]
    features: Sequence[Feature]
    fixed: Mapping[Hashable, str]
    queries: int
    max_order: int | None
    category_cost: float

    @property
    def kinds(self) -> dict[Hashable, str]:
        """What each column was taken to be, such as ``"whole"`` or ``"one-hot"``."""
        kinds = {name: feature.kind for feature in self.features for name in feature.columns}
        return {name: kinds[name] for name in self.x.columns}

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each column that each answer changes. Values are floats, or categories."""
        distances = self.ranking.distances
        assert distances is not None
        before, after = self.x.to_numpy(dtype=object)[0], self.points.to_numpy(dtype=object)
        kinds = list(self.kinds.values())

        def cell(value: Any, column: int) -> Any:
            return value if kinds[column] == "category" else float(value)

        records = [
            (
                rank + 1,
                self.x.columns[column],
                cell(before[column], column),
                cell(after[rank, column], column),
                distances[rank],
                self.labels[rank],
            )
            for rank, column in np.argwhere(self.ranking.clusters).tolist()
        ]
        fields = ["rank", "feature", "from", "to", "distance", "class"]
        return pd.DataFrame(records, columns=fields)

    @property
    def importances(self) -> pd.Series[float]:
        """The mean of the clusters: +1 if every answer raises a feature, −1 if all lower it."""
        means = self.ranking.clusters.sum(axis=0) / max(len(self.ranking), 1)
        return pd.Series(means, index=self.x.columns, name="importance")

    def plot_clusters(self, ax: Axes | None = None) -> Axes:
        """Draw the heat map of clusters by feature.

        Args:
            ax: The axes to draw on. By default a new figure's.

        Example:
            >>> data = np.random.default_rng(0).normal(size=(100, 3))
            >>> found = xb.explain(lambda rows: rows.sum(axis=1) > 1, [0, 0, 0], data)
            >>> ax = found.plot_clusters()
        """
        from xaibench.plots.features import cluster_map

        moved = self._moved()
        return cluster_map(self.ranking.clusters[:, moved], list(self._plot_names()[moved]), ax)

    def plot_importances(self, ax: Axes | None = None) -> Axes:
        """Draw the importances as bars.

        Args:
            ax: The axes to draw on. By default a new figure's.

        Example:
            >>> data = np.random.default_rng(0).normal(size=(100, 3))
            >>> found = xb.explain(lambda rows: rows.sum(axis=1) > 1, [0, 0, 0], data)
            >>> ax = found.plot_importances()
        """
        from xaibench.plots.features import importance_bars

        values = self.importances.set_axis(self._plot_names())
        return importance_bars(values[self._moved()], "mean of the clusters", ax)

    def _plot_names(self) -> pd.Index[Any]:
        # A category has no up or down, so it must not be read as raised.
        suffixes = {"category": " (any change)"}
        return pd.Index([f"{name}{suffixes.get(kind, '')}" for name, kind in self.kinds.items()])

    def _moved(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        if not len(self.ranking):
            raise InputError("There is nothing to plot, because no flip was found.")
        return np.asarray(self.ranking.clusters.any(axis=0))

    def __repr__(self) -> str:
        return describe(self)
