"""Mean scores with 95% bootstrap intervals, and paired comparisons.

The functions take frames of cells: a row for each, with ``family``, ``dim``, ``instance`` and a
score. The cells must be of one method, suite and budget.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError

RESAMPLES = 2000
SPACE = ["family", "dim", "instance"]
_MAX_DRAWS_AT_ONCE = 2**18
_ROUNDING = 1e-12
_RANGES = {"loss": (0, math.inf), "precision": (0, 1), "regret": (0, 1)}


class Interval(NamedTuple):
    """A mean and its 95% interval, whose ends are NaN if there was only one space."""

    mean: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        """For a difference: whether it is significant."""
        return self.low > _ROUNDING or self.high < -_ROUNDING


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
    differences = _per_space(a, score).sub(_per_space(b, score)).dropna()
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
    values, mean = scores.to_numpy(dtype=float), _mean(scores, pooled)
    if len(values) < 2:
        return Interval(mean, math.nan, math.nan)
    strata = scores.groupby(level=["family", "dim"], observed=True).ngroup().to_numpy()
    sizes = np.bincount(strata)
    if pooled or sizes.min() == 1:
        # A lone instance shows no spread. Resampling across strata errs on the wide side.
        strata, sizes = np.zeros_like(strata), np.array([len(values)])
    shares = _weights(scores, pooled) * (values - mean)
    rng = np.random.default_rng(0)
    errors = np.array([_resampling_errors(shares[strata == n], rng) for n in range(len(sizes))])
    low, high = np.quantile(errors.sum(axis=0), [0.025, 0.975])
    if high - low < _ROUNDING:
        return Interval(mean, mean, mean)
    # Resamples of a few instances cannot stray far enough, so Student's interval, with Welch's
    # degrees of freedom, is the least width.
    variances = errors.var(axis=1)
    freedom = variances.sum() ** 2 / (variances**2 / (sizes - 1)).sum()
    stretch = max(1, 2 * stdtrit(freedom, 0.975) * math.sqrt(variances.sum()) / (high - low))
    return Interval(mean, float(mean + stretch * low), float(mean + stretch * high))


def _resampling_errors(shares: Floats, rng: np.random.Generator) -> Floats:
    """How far the sum of the shares moves, in each resample.

    Drawing n − 1 of n makes the variance unbiased. Drawing n would halve it at two instances.
    """
    count = len(shares)
    centred = shares - shares.mean()
    step = max(1, _MAX_DRAWS_AT_ONCE // count)
    means = [
        centred[rng.integers(count, size=(min(step, RESAMPLES - done), count - 1))].mean(axis=1)
        for done in range(0, RESAMPLES, step)
    ]
    errors: Floats = count * np.concatenate(means)
    return errors
