"""95% intervals that cover the variation between texts and between training seeds."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def mean_interval(cells: pd.DataFrame, column: str) -> Estimate:
    """The mean of a column, in a frame that also has the columns seed and text."""
    return _jackknife([_by_cell(cells, column)], lambda mean: mean)


def change_interval(cells: pd.DataFrame, base: pd.DataFrame, column: str) -> Estimate:
    """The relative change of a column's mean from `base`. Shared seeds and texts are paired."""
    return _jackknife([_by_cell(cells, column), _by_cell(base, column)], lambda a, b: a / b - 1)


def _by_cell(cells: pd.DataFrame, column: str) -> "pd.Series[float]":
    return cells.groupby(["seed", "text"])[column].mean().dropna()


def _jackknife(sides: list["pd.Series[float]"], statistic: Callable[..., float]) -> Estimate:
    """Leave out each seed, then each text, and add the two variances.

    The margin uses Student's t with Satterthwaite's degrees of freedom, because with only a few
    seeds a bootstrap interval would be too narrow. One seed or one text gives no interval.
    """
    cells = pd.concat(sides, axis=1, ignore_index=True)
    value = float(statistic(*cells.mean()))
    variances, degrees = [], []
    for level in ("seed", "text"):
        groups = cells.groupby(level=level)
        if ((groups.count() > 0).sum() < 2).any():
            return Estimate(value, math.nan, math.nan)
        without = (cells.sum() - groups.sum()) / (cells.count() - groups.count())
        estimates = np.array([statistic(*means) for means in without.to_numpy()])
        variances.append((len(estimates) - 1) * estimates.var())
        degrees.append(len(estimates) - 1)
    total = sum(variances)
    if total == 0:
        return Estimate(value, value, value)
    freedom = total**2 / sum(v**2 / d for v, d in zip(variances, degrees, strict=True))
    margin = float(stats.t.ppf(0.975, freedom)) * math.sqrt(total)
    return Estimate(value, value - margin, value + margin)
