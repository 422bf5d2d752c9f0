"""Mean scores with their intervals, against dimension, budget, order or family."""

import itertools
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve in greyscale.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX<>*"
_REFERENCE_STYLES = (("--", "."), (":", "x"), ("-.", "+"))
# More bands than this would hide one another, so more methods get bars.
_MOST_BANDS = 6
_LEGEND_ROWS = 24


class Series(NamedTuple):
    """One method's mean at each place on the axis, and the ends of its interval."""

    name: str
    mean: NDArray[Any]
    low: NDArray[Any]
    high: NDArray[Any]
    is_reference: bool


def plot_scores(
    series: Sequence[Series],
    ticks: Mapping[int, str],
    *,
    spacing: Literal["log", "even", "apart"],
    legend_order: Sequence[int],
    x_label: str,
    y_label: str,
    title: str,
    ax: Axes | None = None,
) -> Axes:
    """Draw a line for each series or, if the places are ``apart``, dots side by side.

    References are grey. ``ticks`` has each place on the axis, with its name.
    """
    count, x = len(series), np.array(list(ticks), dtype=float)
    apart = spacing == "apart" or len(x) == 1
    legend_columns = -(-count // _LEGEND_ROWS)
    # Only a figure made here is known to have room beside the axes.
    beside = ax is None
    if ax is None:
        longest = max(len(each.name) for each in series)
        width = max(4.8, min(0.075 * count * len(x), 12) * apart)
        width += legend_columns * (0.8 + 0.07 * longest)
        height = max(3.6, 1 + 0.21 * min(count, _LEGEND_ROWS))
        _, ax = plt.subplots(figsize=(width, height), layout="constrained")
    if apart:
        x = np.arange(len(x), dtype=float)
        ax.set_xlim(-0.5, len(x) - 0.5)
        for place in x[1::2]:
            ax.axvspan(place - 0.5, place + 0.5, color="0.96", linewidth=0, zorder=0)
    elif spacing == "log":
        ax.set_xscale("log")

    banded = not apart and count <= _MOST_BANDS and not np.isnan([s.low for s in series]).any()
    # Bars stand side by side, in the legend's order, within this share of a step along the axis.
    spread = 0 if banded else 0.8 if apart else 0.3 * (count > _MOST_BANDS)
    shifts = spread * ((np.argsort(legend_order) + 0.5) / count - 0.5)
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    reference_styles = itertools.cycle(_REFERENCE_STYLES)
    lines = []
    for shift, each in zip(shifts, series, strict=True):
        colour, marker = ("0.45", "") if each.is_reference else next(styles)
        dashes, marker = next(reference_styles) if each.is_reference else ("-", marker)
        places = x * 2**shift if ax.get_xscale() == "log" else x + shift
        style = marker if apart else marker + dashes
        lines += ax.plot(places, each.mean, style, color=colour, lw=1.2, ms=4, clip_on=False)
        if banded:
            ax.fill_between(x, each.low, each.high, color=colour, alpha=0.18, linewidth=0)
        else:
            ax.vlines(places, each.low, each.high, color=colour, linewidth=1, alpha=0.6)

    ax.set_xticks(x, list(ticks.values()), parse_math=False)
    ax.set_xticks([], minor=True)
    if sum(map(len, ticks.values())) > 50:
        plt.setp(ax.get_xticklabels(), rotation=30, ha="right")
    ax.set_ylim(bottom=0)
    ax.set(xlabel=x_label, ylabel=y_label)
    ax.set_title(textwrap.fill(title, 72), loc="left", fontsize="small", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    place_of_legend: dict[str, Any] = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(
        [lines[at] for at in legend_order],
        [series[at].name for at in legend_order],
        fontsize="small",
        ncols=legend_columns,
        frameon=not beside,
        **(place_of_legend if beside else {}),
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax
