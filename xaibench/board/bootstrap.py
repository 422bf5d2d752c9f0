"""``scoring.intervals.estimate`` for many columns of scores at once.

A site shows thousands of intervals for each entry. A resample is a weighting of the spaces, the
same for every entry, so one matrix product gives them all. The draws are those of ``estimate``,
and a test holds the two equal.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtr, stdtrit

from xaibench.core.arrays import Floats
from xaibench.scoring.intervals import RESAMPLES


def estimate_columns(values: Floats, strata: int) -> Floats:
    """Rows of means, lows and highs.

    Args:
        values: A row for each space, sorted by family, dimension and instance.
        strata: How many equal blocks of rows to resample apart. 1 pools them.
    """
    count, mean = len(values), values.mean(axis=0)
    if count < 2:
        return np.array([mean, mean * np.nan, mean * np.nan])
    strata = 1 if strata == count else strata
    errors = (values - mean).T @ _resamples(strata, count // strata)
    errors.sort(axis=1)
    tail = ndtr(stdtrit(count - strata, 0.025))
    below, fraction = np.divmod(np.array([tail, 1 - tail]) * (RESAMPLES - 1), 1)
    lower = below.astype(int)
    upper = np.minimum(lower + 1, RESAMPLES - 1)
    ends = errors[:, lower] + fraction * (errors[:, upper] - errors[:, lower])
    return np.vstack([mean, mean + ends.T])


@lru_cache(maxsize=64)
def _resamples(strata: int, size: int) -> Floats:
    """How much each space's weight in the mean changes (rows), in each resample (columns)."""
    draws = np.random.default_rng(0).integers(size, size=(strata, RESAMPLES, size - 1))
    rows = draws + size * np.arange(strata)[:, None, None]
    places = rows * RESAMPLES + np.arange(RESAMPLES)[:, None]
    times = np.bincount(places.ravel(), minlength=strata * size * RESAMPLES)
    changes: Floats = (times.reshape(-1, RESAMPLES) * size / (size - 1) - 1) / (strata * size)
    return changes
