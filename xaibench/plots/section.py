"""A decision boundary in a plane, with the clusters' wedges and rankings marked on it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

_STAYS, _FLIPS, _TRUTH, _ANSWER, _FAINT = "#FFFFFF", "#FBE3D0", "#1F2937", "#0072B2", "#9CA3AF"
# Between two clusters, one feature moves half as far as the other.
_WEDGE_EDGES = [(1, 0.5), (0.5, 1), (-0.5, 1), (-1, 0.5)]


class Mark(NamedTuple):
    """A ranked cluster. It has no position if its ray leaves the plane."""

    name: str
    distance: float
    position: NDArray[Any] | None


def draw_section(
    flipped: NDArray[np.bool_],
    extent: float,
    features: Sequence[int],
    rays: Mapping[str, NDArray[Any]],
    truth: Sequence[Mark],
    answer: Sequence[Mark],
    *,
    ax: Axes | None = None,
) -> Axes:
    """Draw a grid of flips over offsets from −extent to extent, and list the rankings beside it."""
    if ax is None:
        longest = max((len(mark.name) for mark in truth), default=0)
        _, ax = plt.subplots(figsize=(7.6 + 0.08 * longest, 5.4), layout="constrained")
    square = (-extent, extent, -extent, extent)
    colours = ListedColormap([_STAYS, _FLIPS])
    ax.imshow(flipped, cmap=colours, vmin=0, vmax=1, origin="lower", extent=square)
    if flipped.any():
        ax.contour(flipped, levels=[0.5], colors="#D55E00", linewidths=1.2, extent=square)
    for edge in _WEDGE_EDGES:
        ax.axline((0, 0), edge, color=_FAINT, linewidth=0.6, linestyle=(0, (4, 4)))
    for name, direction in rays.items():
        x, y = 0.92 * extent * np.sign(direction)
        ax.text(x, y, name, family="monospace", size=12, color="#4B5563", ha="center", va="center")
    ax.plot(0, 0, "*", color=_TRUTH, markersize=12)

    keys = [
        Line2D([], [], marker="*", color=_TRUTH, linestyle="", markersize=11, label="source"),
        Patch(facecolor=_FLIPS, edgecolor="#D55E00", label="the label flips"),
        Line2D([], [], color=_FAINT, linestyle="--", label="edge of a cluster"),
        *_draw_ranking(ax, "truth", truth, _TRUTH, "circle", 0),
        *_draw_ranking(ax, "answer", answer, _ANSWER, "square", 0.11 * extent),
    ]
    font = {"family": "monospace", "size": 8.5}
    ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, prop=font)
    ax.set(xlim=square[:2], ylim=square[2:])
    ax.set_xlabel(f"offset of feature {features[0]}")
    ax.set_ylabel(f"offset of feature {features[1]}")
    return ax


def _draw_ranking(
    ax: Axes, title: str, marks: Sequence[Mark], colour: str, shape: str, outward: float
) -> list[Line2D]:
    """Number each cluster where its ray flips, and return the lines for the legend."""
    marker = "o" if shape == "circle" else "s"
    keys = [Line2D([], [], marker=marker, color=colour, linestyle="", label=f"{title}, distance")]
    for rank, (name, distance, position) in enumerate(marks, start=1):
        label = (
            f"{rank} {name}  {distance:.2f}" if np.isfinite(distance) else f"{rank} {name}  never"
        )
        keys.append(Line2D([], [], linestyle="", label=label + " *" * (position is None)))
        if position is not None:
            x, y = position * (1 + outward / np.linalg.norm(position))
            box = {"boxstyle": f"{shape},pad=0.25", "facecolor": colour, "edgecolor": "white"}
            ax.text(x, y, str(rank), color="white", size=9, ha="center", va="center", bbox=box)
    if any(mark.position is None for mark in marks):
        keys.append(Line2D([], [], linestyle="", label="* not in this plane"))
    return keys if marks else []
