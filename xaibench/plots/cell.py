"""One answer under the truth, feature by feature, with flip distances and penalties."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

_DOWN, _STILL, _UP, _INK, _BAR = "#56B4E9", "#FFFFFF", "#E69F00", "#1F2937", "#C7CCD4"
_MOST_NAMED = 128


def plot_cell(
    truth: NDArray[Any],
    answer: NDArray[Any],
    *,
    names: Sequence[str],
    true_distances: NDArray[Any],
    distances: NDArray[Any],
    penalties: NDArray[Any],
    title: str,
) -> Figure:
    """Both rankings have a row for each place. An empty place is zeros, at a distance of NaN."""
    grid_width = float(np.clip(0.24 * len(names), 2.6, 10))
    figure, axes = plt.subplots(
        2,
        3,
        figsize=(grid_width + 4.2, 5.6 + 0.06 * max(map(len, names))),
        width_ratios=[grid_width, 2.2, 1.2],
        sharex="col",
        sharey=True,
        layout="constrained",
    )
    figure.suptitle(title, x=0.01, ha="left", fontsize="medium", parse_math=False)
    _draw_signs(axes[0, 0], truth, "Truth")
    _draw_signs(axes[1, 0], answer, "Answer")
    places, features = np.nonzero((truth != answer) & ~np.isnan(distances)[:, None])
    size = min(4.5, 40 * grid_width / len(names))
    axes[1, 0].plot(features, places, "x", color=_INK, markersize=size, markeredgewidth=0.8)
    named = range(0, len(names), -(-len(names) // _MOST_NAMED))
    upright = 90 if max(map(len, names)) > 2 else 0
    axes[1, 0].set_xticks(named, [names[at] for at in named], rotation=upright, parse_math=False)
    axes[1, 0].tick_params(axis="x", labelsize=min(8, 68 * grid_width / len(named)))
    axes[1, 0].set_xlabel("Features that either moves")

    _draw_bars(axes[0, 1], true_distances, "{:.3f}", "Flip distance")
    _draw_bars(axes[1, 1], distances, "{:.3f}", "Flip distance")
    axes[1, 1].plot(true_distances, np.arange(len(truth)), "|", color=_INK, markersize=11)
    farthest = max(true_distances.max(), distances[np.isfinite(distances)].max(initial=0))
    axes[1, 1].set_xlim(0, 1.45 * farthest)
    _draw_bars(axes[0, 2], penalties, "{:.0f}", "Penalty")
    axes[0, 2].set_xlim(0, 1.45 * max(penalties.max(), 1))

    keys = [
        Patch(color=_UP, label="up"),
        Patch(color=_DOWN, label="down"),
        Line2D([], [], color=_INK, marker="x", linestyle="", label="not as in\nthe truth"),
        Line2D([], [], color=_INK, marker="|", linestyle="", label="true\ndistance"),
    ]
    axes[1, 2].axis("off")
    axes[1, 2].legend(handles=keys, loc="center", frameon=False, fontsize="small")
    return figure


def _draw_signs(ax: Axes, clusters: NDArray[Any], title: str) -> None:
    places, features = clusters.shape
    ax.pcolormesh(
        np.arange(features + 1) - 0.5,
        np.arange(places + 1) - 0.5,
        clusters,
        cmap=ListedColormap([_DOWN, _STILL, _UP]),
        vmin=-1,
        vmax=1,
        edgecolors="0.88",
        linewidth=0.3,
    )
    ax.set_ylim(places - 0.5, -0.5)
    ax.set_yticks(range(places), map(str, range(1, places + 1)))
    ax.set_ylabel("Place")
    ax.set_title(title, loc="left", fontsize="medium")


def _draw_bars(ax: Axes, values: NDArray[Any], style: str, title: str) -> None:
    ax.barh(range(len(values)), np.where(np.isfinite(values), values, 0), color=_BAR)
    labels = [
        "no answer" if np.isnan(value) else "never" if np.isinf(value) else style.format(value)
        for value in values
    ]
    for place, label in enumerate(labels):
        ax.text(0.72, place, label, transform=ax.get_yaxis_transform(), va="center", size="small")
    ax.set_title(title, loc="left", fontsize="medium")
    ax.spines[["top", "right", "bottom"]].set_visible(False)
    ax.tick_params(left=False, bottom=False, labelbottom=False)
