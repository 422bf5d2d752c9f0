"""The stratified bootstrap behind every 95% interval, for many columns of scores at once."""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from xaibench.core.arrays import Floats

RESAMPLES = 2000
ROUNDING = 1e-12
# With more spaces than this, resampling would take much memory only to find Student's interval.
_MOST_RESAMPLED = 2000


def estimate_columns(values: Floats, sizes: list[int], weights: Floats | None = None) -> Floats:
    """Rows of means, lows and highs. The ends are not clipped to a score's range.

    Args:
        values: A row for each space, with each stratum's rows together.
        sizes: The number of rows in each stratum. A stratum is resampled on its own.
        weights: Each row's share of the mean. By default they are equal.
    """
    count = len(values)
    weights = np.full(count, 1 / count) if weights is None else weights
    mean = np.average(values, axis=0, weights=weights)
    if count < 2:
        return np.array([mean, mean * np.nan, mean * np.nan])
    # A lone instance shows no spread. Resampling across strata errs on the wide side.
    strata = np.array([count] if min(sizes) == 1 else sizes)
    starts, per_stratum = np.cumsum(strata) - strata, strata[:, None]
    shares = weights[:, None] * (values - mean)
    shares -= np.repeat(np.add.reduceat(shares, starts) / per_stratum, strata, axis=0)
    variances = np.add.reduceat(shares**2, starts) * per_stratum / (per_stratum - 1)
    variance = variances.sum(axis=0)
    if count <= _MOST_RESAMPLED:
        ends = _central_95(shares.T @ _resamples(tuple(strata.tolist())))
    else:
        ends = np.outer([-1, 1], np.sqrt(variance))

    # Resamples of a few instances cannot stray far enough, so Student's interval, with Welch's
    # degrees of freedom, is the least width.
    width = ends[1] - ends[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = variance**2 / (variances**2 / (per_stratum - 1)).sum(axis=0)
        stretch = np.maximum(1, 2 * stdtrit(freedom, 0.975) * np.sqrt(variance) / width)
        return np.vstack([mean, mean + np.where(width < ROUNDING, 0, stretch * ends)])


def _central_95(errors: Floats) -> Floats:
    """Each row's two quantiles. Sorting in place is several times quicker than ``np.quantile``."""
    errors.sort(axis=1)
    below = round(0.025 * RESAMPLES)
    return errors[:, [below, -1 - below]].T


@lru_cache(maxsize=64)
def _resamples(sizes: tuple[int, ...]) -> Floats:
    """How many times each space counts in each resample, which is the same for all columns.

    Drawing n − 1 of n makes the variance unbiased. Drawing n would halve it at two instances.
    """
    rng = np.random.default_rng(0)
    return np.vstack(
        [rng.multinomial(n - 1, np.full(n, 1 / n), RESAMPLES).T * (n / (n - 1)) for n in sizes]
    )
