"""A block's figures, arranged for a plot."""

import numpy as np
from matplotlib.axes import Axes

from xaibench.core.errors import InputError
from xaibench.plots.scores import Series, plot_scores
from xaibench.results import captions
from xaibench.results.blocks import Block
from xaibench.results.groups import HIGHEST_ORDER
from xaibench.scoring.scores import SCORES


def plot_block(block: Block, ax: Axes | None) -> Axes:
    if block.shared.empty:
        raise InputError("These methods share no cell, so no fair plot can show them together.")
    columns = block.columns if block.by == "budget" else block.columns[:-1]
    figures = np.stack([column.estimate(block.score) for column in columns], axis=2)
    if np.isnan(figures[0]).all():
        raise InputError(f"The {SCORES[block.score].title} of these cells is unknown.")
    series = []
    for at, method in enumerate(block.methods):
        failures = block.counts["failures"].iloc[at]
        name = f"{method} ({failures:,} failed)" if failures else method
        mean, low, high = figures[:, at]
        series.append(Series(name, mean, low, high, block.kinds[method] == "reference"))

    labels = [column.label for column in columns]
    if block.by == "family":
        places = list(range(len(labels)))
    else:
        places = [label if isinstance(label, int) else HIGHEST_ORDER + 1 for label in labels]
    score = SCORES[block.score]
    within = f"{block.kind.capitalize()} methods: " if block.kind else ""
    return plot_scores(
        series,
        {
            x: f"{label:,}" if isinstance(label, int) else label
            for x, label in zip(places, labels, strict=True)
        },
        spacing="apart" if block.by == "family" else "even" if block.by == "order" else "log",
        legend_order=block.order,
        x_label=captions.GROUP_NAMES[block.by].capitalize() + (" d" if block.by == "dim" else ""),
        y_label=f"{score.title.capitalize()} ({score.direction})",
        title=within + captions.conditions(block),
        ax=ax,
    )
