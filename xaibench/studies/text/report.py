"""Writes a run's tables and figures."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from xaibench.plots.stability import plot_against_chance
from xaibench.studies.text.agreement import agreement_by_bin
from xaibench.studies.text.findings import findings, perplexity_quartiles
from xaibench.studies.text.intervals import mean_interval
from xaibench.studies.text.outcome import Outcome
from xaibench.studies.text.store import VERSION

STABILITY = "stability (least NDCG)"


def write_report(outcome: Outcome, bins: int, folder: Path) -> pd.DataFrame:
    """Write the CSV files and a figure for each experiment that ran, and return the findings."""
    agreement = agreement_by_bin(outcome.results, bins)
    results = outcome.results.drop(columns="attributions")
    judged = findings(results, agreement)
    tables = {"results": results, "models": outcome.models, "texts": outcome.texts}
    for name, table in (tables | {"agreement": agreement, "findings": judged}).items():
        table.assign(version=VERSION).to_csv(folder / f"{name}.csv", index=False)

    cells = dict(iter(results.dropna(subset="stability").groupby("experiment")))
    cells["agreement"] = agreement
    for experiment, draw in _FIGURES.items():
        path = folder / f"{experiment}.png"
        path.unlink(missing_ok=True)
        if len(cells.get(experiment, [])):
            draw(cells[experiment]).savefig(path, dpi=110)
    return judged


def _settings(cells: pd.DataFrame) -> Figure:
    return _panels(
        cells, "explainer", "kind", "setting", "samples, permutations or steps", log=True
    )


def _size(cells: pd.DataFrame) -> Figure:
    return _panels(cells, "explainer", "kind", "parameters", "parameters", log=True)


def _perplexity(cells: pd.DataFrame) -> Figure:
    top, bottom = perplexity_quartiles(cells)
    both = pd.concat([bottom.assign(quartile="bottom"), top.assign(quartile="top")])
    return _panels(both, "explainer", "kind", "quartile", "quartile of perplexity")


def _sparsity(cells: pd.DataFrame) -> Figure:
    named = cells.assign(panel=cells["task"] + ", " + cells["kind"])
    return _panels(named, "panel", "explainer", "sparsity", "")


def _agreement(cells: pd.DataFrame) -> Figure:
    about = cells[["bin", "bin_stability", "bin_chance"]].itertuples(index=False)
    names = ["{}\n{:.3f}\n({:.2f})".format(*row) for row in about]
    named = cells.assign(bin=names, panel="top " + cells["k"].astype(str), line="agreement")
    label = "bin, its stability (and chance)"
    return _panels(named, "panel", "line", "bin", label, column="agreement")


def _panels(
    cells: pd.DataFrame,
    panel: str,
    series: str,
    x: str,
    label: str,
    log: bool = False,
    column: str = "stability",
) -> Figure:
    panels = cells.groupby(panel, sort=False)
    figure = Figure(figsize=(1.5 + 3 * len(panels), 3.8), layout="constrained")
    axes = figure.subplots(1, len(panels), sharex=log, sharey=True, squeeze=False)[0]
    for ax, (title, own) in zip(axes, panels, strict=True):
        points = pd.DataFrame(
            {"series": name, "x": place, "chance": group["chance"].mean()}
            | mean_interval(group, column)._asdict()
            for (name, place), group in own.groupby([series, x], sort=False)
        )
        plot_against_chance(points, ax, order=list(cells[series].unique()), log=log)
        ax.set(title=title, xlabel=label)
    axes[0].set_ylim(top=1.01)
    axes[0].set_ylabel(STABILITY if column == "stability" else "share of top words in common")
    lines = {line.get_label(): line for ax in axes for line in ax.get_legend_handles_labels()[0]}
    figure.legend(handles=lines.values(), loc="outside upper center", ncols=5, frameon=False)
    return figure


_FIGURES = {
    "settings": _settings,
    "size": _size,
    "perplexity": _perplexity,
    "sparsity": _sparsity,
    "agreement": _agreement,
}
