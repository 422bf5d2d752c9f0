"""Stability and agreement, always drawn with their chance level."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, NullFormatter
from matplotlib.transforms import ScaledTranslation

MARKERS = "osD^v"


def plot_against_chance(
    points: pd.DataFrame, ax: Axes, *, order: Sequence[str], log: bool = False
) -> Axes:
    """Draw each series with its intervals, over a dotted line at its chance level.

    `points` has the columns series, x, value, low, high and chance. A series' place in `order`
    fixes its colour and marker, so that they are the same in every panel.
    """
    if log:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(EngFormatter(sep=""))
        ax.xaxis.set_minor_formatter(NullFormatter())
        points = points.sort_values("x")
    ax.plot([], [], ":_", color="grey", label="chance")
    for place, name in enumerate(order):
        own = points[points["series"] == name]
        if own.empty:
            continue
        colour, marker = f"C{place}", MARKERS[place % len(MARKERS)]
        ax.plot(own["x"], own["chance"], ":_", color=colour)
        errors = [own["value"] - own["low"], own["high"] - own["value"]]
        line, caps, bars = ax.errorbar(
            own["x"], own["value"], errors, color=colour, marker=marker, markersize=5, label=name
        ).lines
        # A nudge of a few points keeps the series' intervals from hiding each other.
        inches = 0.06 * (place - (len(order) - 1) / 2)
        nudged = ax.transData + ScaledTranslation(inches, 0, ax.figure.dpi_scale_trans)
        ax.autoscale_view()
        for artist in (line, *caps, *bars):
            artist.set_transform(nudged)
    ax.margins(x=0.15)
    ax.grid(axis="y", alpha=0.3)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
