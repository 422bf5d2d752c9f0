"""Mean scores with 95% bootstrap intervals, and paired comparisons.

The functions take frames of cells: a row for each, with ``family``, ``dim``, ``instance`` and a
score. The cells must be of one method, suite and budget.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError
from xaibench.results._bootstrap import ROUNDING, estimate_columns

SPACE = ["family", "dim", "instance"]
_RANGES = {"loss": (0, math.inf), "precision": (0, 1), "regret": (0, 1)}


class Interval(NamedTuple):
    """A mean and its 95% interval, whose ends are NaN if there was only one space."""

    mean: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """For a difference: whether it is significant."""
        return self.low > ROUNDING or self.high < -ROUNDING


def estimate(cells: pd.DataFrame, score: str = "loss", *, pooled: bool = False) -> Interval:
    """The mean of the per-dimension means, resampling instances within each family and dimension.

    ``pooled`` is for a group that is no grid, such as the cells of one interaction order. It gives
    the plain mean, and resamples all the spaces together.
    """
    mean, *ends = _bootstrap(_per_space(cells, score), pooled)
    low, high = np.clip(ends, *_RANGES.get(score, (-math.inf, math.inf))).tolist()
    return Interval(mean, low, high)


def mean_score(cells: pd.DataFrame, score: str = "loss", *, pooled: bool = False) -> float:
    """The mean of ``estimate``, without the cost of its interval."""
    return _mean(_per_space(cells, score), pooled)


def paired_difference(
    a: pd.DataFrame, b: pd.DataFrame, score: str = "loss", *, pooled: bool = False
) -> Interval:
    """``estimate`` of a's score minus b's, space by space, on the spaces that both have."""
    differences = _per_space(a, score).sub(_per_space(b, score)).dropna().sort_index()
    if differences.empty:
        raise InputError("The two methods share no space, so they cannot be compared.")
    return _bootstrap(differences, pooled)


def _per_space(cells: pd.DataFrame, score: str) -> "pd.Series[float]":
    # Several seeds on one space are one observation, not several.
    return cells.groupby(SPACE, observed=True)[score].mean()


def _weights(scores: "pd.Series[float]", pooled: bool) -> Floats:
    dims = np.zeros(len(scores)) if pooled else scores.index.get_level_values("dim")
    _, groups, sizes = np.unique(dims, return_inverse=True, return_counts=True)
    weights: Floats = 1 / (sizes[groups] * len(sizes))
    return weights


def _mean(scores: "pd.Series[float]", pooled: bool) -> float:
    if scores.empty:
        return math.nan
    return float(scores.mean() if pooled else scores.groupby(level="dim").mean().mean())


def _bootstrap(scores: "pd.Series[float]", pooled: bool) -> Interval:
    if scores.empty:
        return Interval(math.nan, math.nan, math.nan)
    strata = scores.groupby(level=["family", "dim"], observed=True).size()
    sizes = [len(scores)] if pooled else strata.tolist()
    values = np.asarray(scores, dtype=np.float64)[:, None]
    centre, low, high = estimate_columns(values, sizes, _weights(scores, pooled))[:, 0].tolist()
    # The mean of ``mean_score`` to the last digit, so that two tables never round apart.
    mean = _mean(scores, pooled)
    return Interval(mean, mean + (low - centre), mean + (high - centre))
