"""What ``explain`` returns."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from xaibench.core.errors import InputError
from xaibench.core.ranking import Ranking

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHOWN_CHANGES = 6


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """The nearest ways found to change a model's label for one row. Print it to read them.

    Attributes:
        x: The explained row, as a one-row frame.
        label: The model's label for it.
        ranking: The clusters, over all the columns, with their distances in standard deviations.
        points: The flipped rows, nearest first. The model has confirmed each one.
        labels: The model's label for each of them.
        fixed: The columns that were held fixed, and why.
        queries: How many rows the model was sent.
    """

    x: pd.DataFrame
    label: Any
    ranking: Ranking
    points: pd.DataFrame
    labels: list[Any]
    fixed: Mapping[Hashable, str]
    queries: int
    max_order: int | None

    @property
    def frame(self) -> pd.DataFrame:
        """A row for each feature that each answer changes."""
        distances = self.ranking.distances
        assert distances is not None
        before, after = self.x.to_numpy(dtype=object)[0], self.points.to_numpy(dtype=object)
        records = [
            (
                rank + 1,
                self.x.columns[column],
                float(before[column]),
                float(after[rank, column]),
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
        """Draw the heat map of clusters by feature."""
        from xaibench.plots.features import cluster_map

        moved = self._moved()
        return cluster_map(self.ranking.clusters[:, moved], list(self.x.columns[moved]), ax)

    def plot_importances(self, ax: Axes | None = None) -> Axes:
        """Draw the importances as bars."""
        from xaibench.plots.features import importance_bars

        return importance_bars(self.importances[self._moved()], "mean of the clusters", ax)

    def _moved(self) -> np.ndarray[Any, np.dtype[np.bool_]]:
        if not len(self.ranking):
            raise InputError("There is nothing to plot, because no flip was found.")
        return np.asarray(self.ranking.clusters.any(axis=0))

    def __repr__(self) -> str:
        lines = self._table() if len(self.ranking) else [self._no_flip()]
        if self.fixed:
            held = ", ".join(f"{name} ({reason})" for name, reason in self.fixed.items())
            lines.append(f"Held fixed: {held}.")
        return "\n".join(lines)

    def _no_flip(self) -> str:
        order = "" if self.max_order is None else " or max_order"
        return (
            f"No flip away from class {self.label} was found in {self.queries:,} queries. Raise "
            f"budget{order}, widen bounds, or freeze fewer columns."
        )

    def _table(self) -> list[str]:
        rows = [("rank", "distance", "class", "changes")]
        for rank, changes in self.frame.groupby("rank"):
            texts = [_change(*change) for change in changes[["feature", "from", "to"]].to_numpy()]
            if len(texts) > _SHOWN_CHANGES:
                texts[_SHOWN_CHANGES - 1 :] = [f"and {len(texts) - _SHOWN_CHANGES + 1} more"]
            distance, label = changes["distance"].iloc[0], changes["class"].iloc[0]
            rows.append((str(rank), f"{distance:.4g}", str(label), "; ".join(texts)))
        widths = [max(len(row[place]) for row in rows) for place in range(3)]
        return [
            f"Nearest flips away from class {self.label}, found in {self.queries:,} queries. "
            "Distances are in standard deviations.",
            *("  ".join([*map(str.rjust, row, widths), row[3]]) for row in rows),
        ]


def _change(name: Hashable, before: float, after: float) -> str:
    """One feature's move, with enough digits to show it."""
    size = max(abs(before), abs(after))
    digits = max(4, int(np.log10(size)) + 1, int(np.log10(size / abs(after - before))) + 2)
    column = name if isinstance(name, str) else f"column {name}"
    return f"{column} {before:.{digits}g} → {after:.{digits}g}"
