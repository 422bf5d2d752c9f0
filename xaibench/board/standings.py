"""Every table that the site can show, as plain data. The page only picks among them."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from xaibench.board.answers import spaces_of
from xaibench.board.rescore import Checked, Rescorer
from xaibench.core.arrays import Floats
from xaibench.results._bootstrap import ROUNDING, estimate_columns
from xaibench.results.summary import HIGHEST_ORDER
from xaibench.scoring.intervals import SPACE
from xaibench.scoring.scores import Score
from xaibench.spaces.suites import SUITES

ALL = "all"
ORDERS = [*map(str, range(1, HIGHEST_ORDER + 1)), f"{HIGHEST_ORDER + 1}+"]


def standings(entries: list[Checked], rescorer: Rescorer) -> list[dict[str, Any]]:
    """For each track that has a current run: its entries, and a view by ``family/order``."""
    tracks = {track for checked in entries for track in checked.cells}
    return [
        _track(suite, budget, [each for each in entries if (suite, budget) in each.cells], rescorer)
        for suite, budget in sorted(tracks, key=lambda t: (list(SUITES).index(t[0]), t[1]))
    ]


def _track(suite: str, budget: int, entries: list[Checked], rescorer: Rescorer) -> dict[str, Any]:
    keys = spaces_of(SUITES[suite])
    nearest = (rescorer.space(suite, key).truth().clusters[0] for key in keys)
    orders = [ORDERS[min(int(np.count_nonzero(cluster)), len(ORDERS)) - 1] for cluster in nearest]
    spaces = pd.DataFrame(keys, columns=SPACE).assign(order=orders).sort_values(SPACE)
    cells = np.stack([checked.cells[suite, budget] for checked in entries], axis=1)
    scores = np.hstack([cells[name] for name in Score._fields[:3]])
    ranked = np.flatnonzero([not checked.entry.baseline for checked in entries])

    views = {}
    for family, order, chosen in _selections(spaces, suite):
        pooled, dims = order != ALL, chosen["dim"].to_numpy()
        rows, families = chosen.index.to_numpy(), chosen["family"].nunique()
        strata = 1 if pooled else families * len(set(dims))
        groups = {str(dim): rows[dims == dim] for dim in sorted(set(dims))} | {"overall": rows}
        estimates = {
            label: _estimates(scores[group], 1 if pooled else families)
            for label, group in groups.items()
            if label != "overall"
        } | {"overall": _estimates(scores[rows], strata)}
        view = {
            "spaces": {label: len(group) for label, group in groups.items()},
            "failures": {
                label: cells["failed"][group].sum(axis=0).astype(int).tolist()
                for label, group in groups.items()
            },
            "queries": (cells["queries"][rows] / dims[:, None]).mean(axis=0).round(1).tolist(),
            "seconds": [float(f"{mean:.2g}") for mean in cells["seconds"][rows].mean(axis=0)],
        }
        for place, name in enumerate(Score._fields[:3]):
            own = slice(place * len(entries), (place + 1) * len(entries))
            costs = cells[name][rows] * (-1 if name == "precision" else 1)
            most = None if name == "loss" else 1
            columns = {
                label: _thousandths(each[:, own].clip(0, most)) for label, each in estimates.items()
            }
            view[name] = {"columns": columns} | _ranking(costs, ranked.tolist(), strata)
        views[f"{family}/{order}"] = view
    names = [checked.entry.name for checked in entries]
    return {"suite": suite, "budget": budget, "entries": names, "views": views}


def _selections(spaces: pd.DataFrame, suite: str) -> Iterator[tuple[str, str, pd.DataFrame]]:
    for family, order in itertools.product([ALL, *SUITES[suite].families], [ALL, *ORDERS]):
        chosen = spaces if family == ALL else spaces[spaces["family"] == family]
        chosen = chosen if order == ALL else chosen[chosen["order"] == order]
        if len(chosen):
            yield family, order, chosen


def _estimates(scores: Floats, strata: int) -> Floats:
    return estimate_columns(scores, [len(scores) // strata] * strata)


def _ranking(costs: Floats, ranked: list[int], strata: int) -> dict[str, list[int]]:
    """The ranked entries, best first, their ranks, and those with no clear lead over the next."""
    means = costs.mean(axis=0).round(12)
    order = sorted(ranked, key=lambda column: means[column])
    _, lead, _ = _estimates(costs[:, order[1:]] - costs[:, order[:-1]], strata)
    return {
        "order": order,
        "ranks": (1 + np.searchsorted(means[order], means[order])).tolist(),
        "close": [
            column for column, least in zip(order, lead, strict=False) if not least > ROUNDING
        ],
    }


def _thousandths(estimates: Floats) -> list[list[int | None]]:
    """Means, lows and highs, rounded here exactly as the tables of ``xaibench run`` round them."""
    return [
        [None if math.isnan(value) else round(round(value, 3) * 1000) for value in row]
        for row in estimates.tolist()
    ]
