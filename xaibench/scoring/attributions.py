"""Checks and rounding shared by the measures that compare attributions."""

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError

# Single-precision models carry about 7 digits, so anything finer is noise that would break ties.
DECIMALS = 6


def magnitudes(what: str, values: ArrayLike, ndim: int) -> Floats:
    """Absolute attributions as rounded shares of their row's largest. All-zero rows become NaN."""
    shape = "one vector of numbers" if ndim == 1 else "rows of numbers, all of one length"
    try:
        sizes = np.abs(np.asarray(values, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be {shape}: {error}") from error
    if sizes.ndim != ndim or sizes.size == 0:
        raise InputError(f"{what} must be {shape}, not an array of shape {sizes.shape}.")
    if not np.isfinite(sizes).all():
        raise InputError(f"{what} must be finite, but some are NaN or infinite.")
    with np.errstate(invalid="ignore"):
        shares: Floats = sizes / sizes.max(axis=-1, keepdims=True)
    return shares.round(DECIMALS)


def place_weights(sizes: Floats, by_place: Floats) -> Floats:
    """Rank each row, largest first, and give the feature in place i the weight `by_place[i]`.

    Tied features get the mean weight of their places, which averages over every way to order them.
    A row of NaN stays NaN.
    """
    totals = np.concatenate([[0.0], np.cumsum(by_place)])
    weights = np.empty_like(sizes)
    for row, keys in zip(weights, -sizes, strict=True):
        ranked = np.sort(keys)
        first, past = ranked.searchsorted(keys, "left"), ranked.searchsorted(keys, "right")
        row[:] = (totals[past] - totals[first]) / (past - first)
    return np.where(np.isnan(sizes), np.nan, weights)
