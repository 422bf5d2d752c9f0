"""Loss against dimension or budget."""

import itertools

import matplotlib.pyplot as plt
import pandas as pd
from matplotlib.axes import Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart. Markers serve in greyscale.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX<>*"


def plot_losses(
    points: pd.DataFrame, *, x_label: str, title: str, reference: str, ax: Axes | None = None
) -> Axes:
    """A line and a band for each method, from ``method``, ``x``, ``loss``, ``low`` and ``high``.

    The legend counts each method's ``failures``. The ``reference`` method is a grey dashed line.
    """
    # Only a figure made here is known to have room beside the axes.
    beside = ax is None
    if ax is None:
        _, ax = plt.subplots(figsize=(6.0, 3.4), layout="constrained")
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_MARKERS))
    lines, labels = [], []
    for method, own in points.groupby("method", sort=False):
        colour, marker = ("0.45", ".") if method == reference else next(styles)
        x = own["x"].to_numpy(dtype=float)
        dashes = "--" if method == reference else "-"
        lines += ax.plot(x, own["loss"], dashes, color=colour, marker=marker, ms=4, clip_on=False)
        if len(x) > 1:
            ax.fill_between(x, own["low"], own["high"], color=colour, alpha=0.18, linewidth=0)
        else:
            ax.vlines(x, own["low"], own["high"], color=colour)
        failures = own["failures"].sum()
        labels.append(f"{method} ({failures:,} failed)" if failures else str(method))

    ticks = sorted(points["x"].unique())
    ax.set_xscale("log")
    ax.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    ax.set_xticks([], minor=True)
    ax.set_ylim(bottom=0)
    ax.set(xlabel=x_label, ylabel="Ranking loss (lower is better)")
    ax.set_title(title, loc="left", fontsize="medium", parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis="y", color="0.9", linewidth=0.6)
    ax.set_axisbelow(True)
    if beside:
        legend = ax.legend(lines, labels, frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    else:
        legend = ax.legend(lines, labels, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
    return ax
