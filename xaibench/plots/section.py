"""A decision boundary in a plane, with rankings marked on it and listed beside it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

_STAYS, _FLIPS, _TRUTH, _ANSWER, _FAINT = "#FFFFFF", "#FBE3D0", "#1F2937", "#0072B2", "#9CA3AF"
# Between two clusters, one feature moves half as far as the other.
_WEDGE_EDGES = [(1, 0.5), (0.5, 1), (-0.5, 1), (-1, 0.5)]
_SIGNS = {-1: "-", 0: "0", 1: "+"}


class Mark(NamedTuple):
    """A ranked cluster. It has a direction in the plane only if its ray lies there."""

    name: str
    distance: float
    direction: NDArray[Any] | None
    degrees_off: float


def draw_section(
    flipped: NDArray[np.bool_],
    extent: float,
    axis_labels: Sequence[str],
    truth: Sequence[Mark],
    answer: Sequence[Mark],
    *,
    wedges: bool,
    ax: Axes | None = None,
) -> Axes:
    """Draw a grid of flips over offsets from −extent to extent.

    In the plane of two features, ``wedges`` shows which cluster each direction belongs to.
    """
    longest = max((len(mark.name) for mark in [*truth, *answer]), default=0)
    if ax is None:
        # Automatic layout would cut the legend off beside a square plot.
        width = 7.3 + 0.075 * max(longest, 4)
        ax = plt.figure(figsize=(width, 5.4)).add_axes((0.75 / width, 0.11, 4.65 / width, 0.86))
    square = (-extent, extent, -extent, extent)
    colours = ListedColormap([_STAYS, _FLIPS])
    ax.imshow(flipped, cmap=colours, vmin=0, vmax=1, origin="lower", extent=square)
    if flipped.any():
        ax.contour(flipped, levels=[0.5], colors="#D55E00", linewidths=1.2, extent=square)
    ax.plot(0, 0, "*", color=_TRUTH, markersize=12, zorder=3)

    keys = [
        Line2D([], [], marker="*", color=_TRUTH, linestyle="", markersize=11, label="source"),
        Patch(facecolor=_FLIPS, edgecolor="#D55E00", label="the label flips"),
        *([_draw_wedges(ax, extent)] if wedges else []),
        *_list_ranking("truth", truth, _TRUTH, "o", longest),
        *_list_ranking("answer", answer, _ANSWER, "s", longest),
    ]
    _mark_ranking(ax, truth, _TRUTH, "circle", extent, outward=0, rays=not wedges)
    _mark_ranking(ax, answer, _ANSWER, "square", extent, outward=0.22, rays=not wedges)
    font = {"family": "monospace", "size": 8.5}
    ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False, prop=font)
    ax.set(xlim=square[:2], ylim=square[2:], xlabel=axis_labels[0], ylabel=axis_labels[1])
    return ax


def _draw_wedges(ax: Axes, extent: float) -> Line2D:
    for edge in _WEDGE_EDGES:
        ax.axline((0, 0), edge, color=_FAINT, linewidth=0.6, linestyle=(0, (4, 4)))
    for x, y in [(x, y) for x in _SIGNS for y in _SIGNS if x or y]:
        style: dict[str, Any] = {"family": "monospace", "size": 12, "ha": "center", "va": "center"}
        ax.text(
            0.92 * extent * x, 0.92 * extent * y, _SIGNS[x] + _SIGNS[y], color="#4B5563", **style
        )
    return Line2D([], [], color=_FAINT, linestyle="--", label="edge of a cluster")


def _list_ranking(
    title: str, marks: Sequence[Mark], colour: str, marker: str, width: int
) -> list[Line2D]:
    """Lines for the legend: each cluster's distance, and how far its ray is from the plane."""
    keys = [Line2D([], [], marker=marker, color=colour, linestyle="", label=f"{title}, distance")]
    for place, mark in enumerate(marks, 1):
        distance = f"{mark.distance:5.2f}" if np.isfinite(mark.distance) else "never"
        off = f"  {mark.degrees_off:.0f}° off" if mark.direction is None else ""
        keys.append(
            Line2D([], [], linestyle="", label=f"{place} {mark.name:{width}} {distance}{off}")
        )
    return keys if marks else []


def _mark_ranking(
    ax: Axes,
    marks: Sequence[Mark],
    colour: str,
    shape: str,
    extent: float,
    *,
    outward: float,
    rays: bool,
) -> None:
    """Number each cluster in the plane where its ray flips; faintly, if that is out of sight.

    A number stands ``outward`` inches beyond its flip, so that it hides no other ranking's.
    """
    for place, (_, distance, direction, _) in enumerate(marks, 1):
        if direction is None:
            continue
        seen = distance < 0.9 * extent
        point = direction * (distance if seen else 0.8 * extent)
        if rays:
            ax.plot(*np.transpose([(0, 0), point]), "-" if seen else ":", color=colour, linewidth=1)
        if seen:
            ax.plot(*point, ".", color=colour, markersize=7)
        x, y = outward * direction
        ax.text(
            point[0],
            point[1],
            str(place),
            transform=ax.transData + ScaledTranslation(x, y, ax.figure.dpi_scale_trans),
            color="white" if seen else colour,
            size=9,
            ha="center",
            va="center",
            bbox={"boxstyle": f"{shape},pad=0.2", "fc": colour if seen else "white", "ec": colour},
        )
