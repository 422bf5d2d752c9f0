"""The intervals of ``scoring.intervals``, for many columns of scores at once.

A site shows thousands of intervals for each entry. A resample is a weighting of the spaces, the
same for every entry, so one matrix product gives them all. The draws are those of ``estimate``,
and a test holds the two equal.
"""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from xaibench.core.arrays import Floats
from xaibench.scoring.intervals import RESAMPLES

ROUNDING = 1e-12


def estimate_columns(values: Floats, strata: int) -> Floats:
    """Rows of means, lows and highs. The ends are not clipped to a score's range.

    Args:
        values: A row for each space, sorted by family, dimension and instance.
        strata: How many equal blocks of rows to resample apart. 1 pools them.
    """
    count, mean = len(values), values.mean(axis=0)
    if count < 2:
        return np.array([mean, mean * np.nan, mean * np.nan])
    strata = 1 if strata == count else strata
    size, centred = count // strata, values - mean
    changes, covariances = _resamples(strata, size)
    ends = _central_95(centred.T @ changes)

    # Student's interval, with Welch's degrees of freedom, is the least width.
    blocks = centred.reshape(strata, size, values.shape[1])
    variances = (blocks * (covariances @ blocks)).sum(axis=1)
    total, width = variances.sum(axis=0), ends[1] - ends[0]
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = (size - 1) * total**2 / (variances**2).sum(axis=0)
        stretch = np.maximum(1, 2 * stdtrit(freedom, 0.975) * np.sqrt(total) / width)
        return np.vstack([mean, mean + np.where(width < ROUNDING, 0, stretch * ends)])


def _central_95(errors: Floats) -> Floats:
    """Each row's two quantiles. Sorting in place is several times quicker than ``np.quantile``."""
    errors.sort(axis=1)
    below, fraction = np.divmod(np.array([0.025, 0.975]) * (RESAMPLES - 1), 1)
    lower, upper = errors[:, below.astype(int)], errors[:, below.astype(int) + 1]
    ends: Floats = (lower + fraction * (upper - lower)).T
    return ends


@lru_cache(maxsize=64)
def _resamples(strata: int, size: int) -> tuple[Floats, Floats]:
    """How each space's weight changes in each resample, and each stratum's covariance of that."""
    draws = np.random.default_rng(0).integers(size, size=(strata, RESAMPLES, size - 1))
    rows = draws + size * np.arange(strata)[:, None, None]
    places = rows * RESAMPLES + np.arange(RESAMPLES)[:, None]
    times = np.bincount(places.ravel(), minlength=strata * size * RESAMPLES)
    changes = (times.reshape(-1, RESAMPLES) * size / (size - 1) - 1) / (strata * size)
    return changes, np.array([np.cov(block, bias=True) for block in np.split(changes, strata)])
