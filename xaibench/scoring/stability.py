"""Stability, from "On the Instability of Local Posthoc Explanations", and its chance level."""

import itertools
import math
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError, check_integer
from xaibench.scoring.attributions import magnitudes, place_weights

# The chance level looks at this many rankings, which is all of them up to 7 features.
RANKINGS = 5040
MAX_PERTURBATIONS = 1000


def stability_score(reference: ArrayLike, perturbed: ArrayLike) -> float:
    """How well the ranking of the features survives small changes to the input, from 0 to 1.

    Each perturbed input ranks the features by absolute attribution. That ranking is scored by its
    normalised discounted cumulative gain (NDCG), with the reference's absolute attributions as
    relevance, and the worst score is the stability. Ties are averaged over every order. The measure
    is from "On the Instability of Local Posthoc Explanations" (anonymous).

    Args:
        reference: The attributions of one input, one for each feature.
        perturbed: A row of attributions for each perturbed copy of that input. If `reference` is a
            pandas Series, then Series and DataFrame rows are matched to it by feature name.

    Returns:
        1 if every row ranks the features as the reference does. Compare anything less with
        `stability_chance`. NaN if the reference or a row is all zeros, and so ranks nothing.

    Examples:
        >>> reference = [0.9, -0.5, 0.1, 0.0]
        >>> xb.stability_score(reference, [[0.8, -0.6, 0.1, 0.0]])
        1.0
        >>> round(xb.stability_score(reference, [[0.8, -0.6, 0.1, 0.0], [0.4, -0.7, 0.0, 0.1]]), 2)
        0.88
    """
    relevance = magnitudes("The reference attributions", reference, ndim=1)
    rows = magnitudes("The perturbed attributions", _by_name(reference, perturbed), ndim=2)
    if rows.shape[1] != len(relevance):
        raise InputError(
            f"The reference has {len(relevance)} attributions, but each perturbed row has "
            f"{rows.shape[1]}: give one row for each perturbed input, with the same features."
        )
    return float(_ndcg(relevance, place_weights(rows, _discounts(len(relevance)))).min())


def stability_chance(reference: ArrayLike, perturbations: int = 10) -> float:
    """The `stability_score` to expect if every perturbed input ranked the features at random.

    Args:
        reference: The attributions of one input, one for each feature.
        perturbations: The number of perturbed inputs, from 1 to 1,000. Stability is the worst of
            their scores, so more of them lower the chance level.

    Returns:
        The chance level, or NaN if the reference is all zeros. It is exact up to 7 features. Beyond
        that it is a repeatable estimate, good to about 0.005 for 10 perturbations.

    Examples:
        >>> round(xb.stability_chance([0.9, -0.5, 0.1, 0.0], perturbations=2), 2)
        0.68
        >>> round(xb.stability_chance([1, 1, 1, 1]), 2)  # with equal weights, any ranking is right
        1.0
    """
    relevance = magnitudes("The reference attributions", reference, ndim=1)
    count = check_integer("The number of perturbations", perturbations, 1, MAX_PERTURBATIONS)
    scores = np.sort(_random_ndcg(np.sort(relevance)))
    # The least of m draws is at least the i-th of n sorted scores with probability (1 − i/n)^m.
    at_least = np.linspace(1, 0, len(scores) + 1) ** count
    return float(np.minimum(scores @ -np.diff(at_least), 1.0))


def _discounts(features: int) -> Floats:
    return np.reciprocal(np.log2(np.arange(features, dtype=np.float64) + 2))


def _ndcg(relevance: Floats, weights: Floats) -> Floats:
    ideal = np.sort(relevance)[::-1] @ _discounts(len(relevance))
    # Rounding lets a perfect ranking score exactly 1, whatever order its sum was taken in.
    scores: Floats = (weights @ relevance / ideal).round(12)
    return scores


def _random_ndcg(relevance: Floats) -> Floats:
    features = len(relevance)
    discounts = _discounts(features)
    if math.factorial(min(features, 8)) <= RANKINGS:
        return _ndcg(relevance, np.array(list(itertools.permutations(discounts))))
    rng = np.random.default_rng(0)
    rows = min(RANKINGS, max(1, 2**22 // features))  # bounds the memory for long vectors
    block = np.tile(discounts, (rows, 1))
    blocks = range(math.ceil(RANKINGS / rows))
    return np.concatenate([_ndcg(relevance, rng.permuted(block, axis=1)) for _ in blocks])


def _by_name(reference: Any, perturbed: Any) -> Any:
    """Put named rows in the reference's order, since importances often come sorted by size."""
    if isinstance(perturbed, pd.DataFrame):
        perturbed = [row for _, row in perturbed.iterrows()]
    if not (isinstance(reference, pd.Series) and isinstance(perturbed, list | tuple)):
        return perturbed
    return [_reorder(row, reference.index) for row in perturbed]


def _reorder(row: Any, names: "pd.Index[Any]") -> Any:
    if not isinstance(row, pd.Series) or row.index.equals(names):
        return row
    unmatched = [*names.symmetric_difference(row.index, sort=False)]
    unmatched += [*names[names.duplicated()], *row.index[row.index.duplicated()]]
    if unmatched:
        raise InputError(
            f"Feature {unmatched[0]!r} must stand exactly once in the reference and in each "
            "perturbed row: pass arrays to match by position instead."
        )
    return row.loc[names]
