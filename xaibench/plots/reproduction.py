"""The reproduction of the poster's table as a chart of loss against dimension."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

# By the prefix of the frame's columns: a label, a colour from Okabe and Ito's palette, a marker.
_STYLES = {
    "dfest": ("published DFEST", "#0072B2", "o"),
    "lime": ("published LIME", "#D55E00", "s"),
    "random": ("random", "#999999", "^"),
    "empty": ("empty (no query)", "#000000", "x"),
    "our_dfest": ("dfest at 100·d", "#009E73", "D"),
}


def plot_reproduction(frame: pd.DataFrame) -> Figure:
    """Two panels from one record per dimension: against the poster's key, and against the truth."""
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    reproduction, audit = figure.subplots(1, 2)

    for name in ("dfest", "lime", "random"):
        _line(reproduction, frame, name, f"{name}_loss")
        _, colour, marker = _STYLES[name]
        low, high = frame[f"{name}_loss_min"], frame[f"{name}_loss_max"]
        reproduction.vlines(frame["dim"], low, high, color=colour, linewidth=4, alpha=0.35)
        reproduction.plot(
            frame["dim"], frame[f"{name}_poster_loss"], marker, color=colour, mfc="none", ms=10
        )
    hollow = Line2D([], [], color="black", marker="o", mfc="none", ms=10, linestyle="none")
    handles, labels = reproduction.get_legend_handles_labels()
    reproduction.legend([*handles, hollow], [*labels, "the poster's figure"], frameon=False)
    reproduction.set_title("Against the poster's key: median and range")
    # The losses at d = 2 are several times the rest, and would flatten them on a linear axis.
    reproduction.set_yscale("symlog", linthresh=1, linscale=2)
    ticks = [0, 0.2, 0.4, 0.6, 0.8, 1, 2, 4]
    reproduction.set_yticks(ticks, [f"{tick:g}" for tick in ticks])
    reproduction.set_ylim(-0.04, 6)
    reproduction.set_ylabel("ranking loss (lower is better; logarithmic above 1)")

    for name in ("dfest", "lime", "empty", "our_dfest"):
        _line(audit, frame, name, f"{name}_true_loss")
    audit.legend(frameon=False, ncols=2, loc="upper right")
    audit.set_title("Against the true ranking: median")
    audit.set_ylim(-0.03, 1)
    audit.set_ylabel("ranking loss (lower is better)")

    for ax in (reproduction, audit):
        ax.set_xscale("log", base=2)
        ax.set_xticks(frame["dim"], [str(dim) for dim in frame["dim"]])
        ax.minorticks_off()
        ax.set_xlabel("dimension d")
        ax.grid(axis="y", alpha=0.25)
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def _line(ax: Axes, frame: pd.DataFrame, name: str, column: str) -> None:
    label, colour, marker = _STYLES[name]
    style = ":" if name == "empty" else "-"
    ax.plot(frame["dim"], frame[column], style, marker=marker, ms=5, color=colour, label=label)
