"""Clusters and importances, by feature."""

from collections.abc import Hashable, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

_DOWN, _STILL, _UP = "#0072B2", "#F2F2F2", "#D55E00"


def cluster_map(clusters: NDArray[Any], names: Sequence[Hashable], ax: Axes | None = None) -> Axes:
    """A heat map with a row for each feature and a column for each cluster."""
    ax = _feature_axes(names, ax)
    ax.pcolormesh(
        np.arange(1, len(clusters) + 2) - 0.5,
        np.arange(len(names) + 1) - 0.5,
        clusters.T,
        cmap=ListedColormap([_DOWN, _STILL, _UP]),
        vmin=-1,
        vmax=1,
        edgecolors="white",
        linewidth=0.5,
    )
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel("rank of the cluster, most unstable first")
    keys = [Patch(color=_DOWN, label="lowered"), Patch(color=_UP, label="raised")]
    ax.legend(handles=keys, ncols=2, loc="lower right", bbox_to_anchor=(1, 1), frameon=False)
    ax.spines[:].set_visible(False)
    return ax


def importance_bars(values: "pd.Series[float]", label: str, ax: Axes | None = None) -> Axes:
    """Signed bars, the largest on top."""
    ordered = values.sort_values(key=abs, ascending=False, kind="stable")
    ax = _feature_axes(list(ordered.index), ax)
    ax.barh(range(len(ordered)), ordered, color=np.where(ordered > 0, _UP, _DOWN).tolist())
    ax.axvline(0, color="black", linewidth=0.8)
    ax.set_xlabel(f"{label} (positive: raise it to flip)")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _feature_axes(names: Sequence[Hashable], ax: Axes | None) -> Axes:
    if ax is None:
        height = min(1.4 + 0.22 * len(names), 40)
        _, ax = plt.subplots(figsize=(7.5, height), layout="constrained")
    # A name such as "cost in $ or $" is text, not mathematics.
    ax.set_yticks(range(len(names)), [str(name) for name in names], parse_math=False)
    ax.set_ylim(len(names) - 0.5, -0.5)
    return ax
