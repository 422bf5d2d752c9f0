"""Mean scores with 95% intervals. Every table, plot and page gets its figures here."""

import numpy as np
import pandas as pd
from scipy.special import fdtri

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.scoring.bootstrap import margins
from xaibench.scoring.scores import SCORES

SPACE = ["family", "dim", "instance"]
# Scores that differ by less than this differ only by rounding.
ROUNDING = 1e-12


class Spaces:
    """The spaces over which scores are averaged, and how they are weighted and resampled.

    A mean is the mean of the per-dimension means, and an interval resamples the instances within
    each family and dimension. Several seeds on one space are one observation, not several.

    The methods take ``values`` with a row for each row of the frame, and any number of columns:
    methods, scores or paired differences. A column's figures do not depend, even in the last bit,
    on the other columns or on the order of the rows.

    Args:
        frame: A ``family``, ``dim`` and ``instance`` in each row, and optionally a ``seed``.
        pooled: For a group that is no grid, such as the spaces of one interaction order: take the
            plain mean, and resample all the spaces together.
    """

    def __init__(self, frame: pd.DataFrame, *, pooled: bool = False) -> None:
        keys = np.array(
            [pd.factorize(frame[name], sort=True)[0] for name in [*SPACE, "seed"] if name in frame]
        )
        self._rows = np.lexsort(keys[::-1])
        keys = keys[:, self._rows]
        self._starts, self._seeds = _runs(keys[:3])
        self._all_seeds = int(keys[3].max(initial=0)) + 1 if "seed" in frame else 1
        strata = keys[:2, self._starts] * (not pooled)
        self._dims = strata[1]
        self._per_dim = np.bincount(self._dims)
        self._weights = 1 / (self._per_dim[self._dims] * len(self._per_dim))
        sizes = _runs(strata)[1]
        # A lone instance shows no spread. Resampling across strata errs on the wide side.
        self._sizes = np.array([len(self)]) if 1 in sizes else sizes

    def __len__(self) -> int:
        return len(self._starts)

    def means(self, values: Floats) -> Floats:
        """Each column's mean."""
        return self._mean(self._per_space(self._series(values)))

    def estimate(self, values: Floats, score: str | None = None) -> Floats:
        """Three rows: each column's mean, and the low and high ends of its interval.

        With one space the ends are NaN. If the values are of a ``score``, and no differences, the
        ends stay within its range.
        """
        series = self._series(values)
        per_space = self._per_space(series)
        mean = self._mean(per_space)
        if len(self) < 2:
            return np.array([mean, mean * np.nan, mean * np.nan])
        shares = (per_space - mean[:, None]) * self._weights
        ends = mean + margins(shares, self._sizes, self._variance_between_seeds(series))
        return np.vstack([mean, ends if score is None else ends.clip(0, SCORES[score].most)])

    def _series(self, values: Floats) -> Floats:
        # NumPy sums along a contiguous row in one fixed order, however many rows there are.
        return np.ascontiguousarray(values[self._rows].T, dtype=np.float64)

    def _per_space(self, series: Floats) -> Floats:
        if len(self) == len(self._rows):
            return series
        return np.add.reduceat(series, self._starts, axis=1) / self._seeds

    def _mean(self, per_space: Floats) -> Floats:
        if not len(self):
            return np.full(len(per_space), np.nan)
        by_dim = per_space.take(np.argsort(self._dims, kind="stable"), axis=1)
        sums = np.add.reduceat(by_dim, np.cumsum(self._per_dim) - self._per_dim, axis=1)
        mean: Floats = (sums / self._per_dim).mean(axis=1)
        return mean

    def _variance_between_seeds(self, series: Floats) -> tuple[Floats, int] | None:
        """The variance that seeds add to a mean by being good or bad on all spaces at once.

        This is the seed component of a two-way analysis of variance, on the spaces that have every
        seed. It counts only where the F-test finds it at the 5% level.
        """
        seeds, starts = self._all_seeds, self._starts[self._seeds == self._all_seeds]
        if seeds < 2 or len(starts) < 2:
            return None
        grid = series.take(starts + np.arange(seeds)[:, None], axis=1)
        grid = grid - grid[:, :1]
        effects = grid.mean(axis=2)
        residuals = grid - effects[:, :, None]
        residuals -= residuals.mean(axis=1, keepdims=True)
        freedom = (seeds - 1) * (len(starts) - 1)
        chance = (residuals**2).sum(axis=2).sum(axis=1) / (freedom * len(starts))
        seen = effects.var(axis=1, ddof=1)
        real = seen > chance * fdtri(seeds - 1, freedom, 0.95)
        return np.where(real, (seen - chance) / seeds, 0), seeds - 1


def excludes_zero(low: Floats, high: Floats) -> Booleans:
    """For the intervals of paired differences: whether each is significant."""
    return (low > ROUNDING) | (high < -ROUNDING)


def _runs(keys: Integers) -> tuple[Integers, Integers]:
    """Where each run of equal columns starts, and its length."""
    starts = np.flatnonzero(np.diff(keys, axis=1, prepend=-1).any(axis=0))
    return starts, np.diff(starts, append=keys.shape[1])
