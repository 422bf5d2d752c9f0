"""Top-k agreement between explanations, and the stability bins in which the paper reports it."""

import jenkspy
import numpy as np
from numpy.typing import ArrayLike, NDArray

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError, check_integer
from xaibench.scoring.attributions import magnitudes, place_weights


def top_k_agreement(attributions: ArrayLike, k: int) -> Floats:
    """For each pair of rows, the share of their k largest absolute attributions that coincide.

    Ties at the k-th place count as broken at random, so they never inflate the agreement. A pair
    with an all-zero row is NaN. Random rankings agree on k / features.
    """
    rows = magnitudes("The attributions", attributions, ndim=2)
    k = check_integer("k", k, 1, rows.shape[1])
    in_top = place_weights(rows, (np.arange(rows.shape[1]) < k).astype(np.float64))
    return in_top @ in_top.T / k


def stability_bins(stabilities: ArrayLike, bins: int) -> NDArray[np.intp]:
    """Each value's Fisher-Jenks bin, from 0 for the least stable.

    These bins have the least squared error about their means. Equal values share a bin, so there
    are fewer bins if there are fewer distinct values.
    """
    values = np.asarray(stabilities, dtype=np.float64)
    if values.ndim != 1 or values.size == 0 or not np.isfinite(values).all():
        raise InputError("Stabilities to bin must be one vector of finite numbers.")
    bins = check_integer("The number of bins", bins, 1, 1000)
    tops = np.unique(values)
    if len(tops) > bins:
        tops = np.array(jenkspy.jenks_breaks(values, n_classes=bins)[1:])
    return tops[:-1].searchsorted(values)
