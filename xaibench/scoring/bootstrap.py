"""The stratified bootstrap behind every 95% interval, for many series of scores at once.

A series is one row of an array, with a value for each space. Its interval is the same to the last
bit whatever other series are beside it, so that no two tables ever round apart.
"""

from functools import cache, lru_cache

import numpy as np
from scipy.special import stdtrit
from threadpoolctl import ThreadpoolController

from xaibench.core.arrays import Floats, Integers

RESAMPLES = 2000
# With more spaces than this, resampling would take much memory only to find Student's interval.
_MOST_RESAMPLED = 2000
# Sums of multiples of this are exact, so the order in which BLAS adds them does not matter.
_GRAIN = 2.0**-46
_thread_pools = cache(ThreadpoolController)


def margins(shares: Floats, sizes: Integers, extra: tuple[Floats, int] | None = None) -> Floats:
    """Two rows: how far each series' interval reaches below and above its mean.

    Args:
        shares: Each space's score times its weight in the mean, with each stratum's together.
        sizes: The number of spaces in each stratum, at least 2. Each is resampled on its own.
        extra: A variance of each mean that resampling cannot see, and its degrees of freedom.
    """
    starts = np.cumsum(sizes) - sizes
    shares = shares - np.repeat(np.add.reduceat(shares, starts, axis=1) / sizes, sizes, axis=1)
    # A resample draws n − 1 of n, which makes the variance unbiased, and scales them up to n.
    scale = sizes / (sizes - 1)
    variances = np.add.reduceat(shares**2, starts, axis=1) * scale
    variance, doubt = variances.sum(axis=1), (variances**2 / (sizes - 1)).sum(axis=1)
    if shares.shape[1] <= _MOST_RESAMPLED:
        grains = np.rint(shares * (np.repeat(scale, sizes) / _GRAIN))
        # On products this small, more threads would only spin.
        with _thread_pools().limit(limits=1, user_api="blas"):
            ends = _central_95(grains @ _resamples(tuple(sizes.tolist()))) * _GRAIN
    else:
        ends = np.outer([-1, 1], np.sqrt(variance))
    if extra:
        variance, doubt = variance + extra[0], doubt + extra[0] ** 2 / extra[1]

    # Resamples of a few instances cannot stray far enough, so Student's interval, with Welch's
    # degrees of freedom, is the least width.
    with np.errstate(divide="ignore", invalid="ignore"):
        least = np.where(doubt == 0, 0, 2 * stdtrit(variance**2 / doubt, 0.975) * np.sqrt(variance))
        width = ends[1] - ends[0]
        stretched = ends * np.maximum(1, least / width)
    return np.where(width == 0, np.outer([-0.5, 0.5], least), stretched)


def _central_95(errors: Floats) -> Floats:
    """Each row's two quantiles. Selecting in place is many times quicker than ``np.quantile``."""
    below = round(0.025 * RESAMPLES)
    errors.partition(below, axis=1)
    errors[:, below + 1 :].partition(-1 - below, axis=1)
    return errors[:, [below, -1 - below]].T


@lru_cache(maxsize=64)
def _resamples(sizes: tuple[int, ...]) -> Floats:
    """How many times each space is drawn in each resample, which is the same for all series."""
    rng = np.random.default_rng(0)
    counts = [rng.multinomial(n - 1, np.full(n, 1 / n), RESAMPLES).T for n in sizes]
    return np.vstack(counts, dtype=np.float64)
