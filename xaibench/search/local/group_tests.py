"""Finds the pairs of features that interact, by group testing.

Two features interact, and are *partners*, if a step of one costs more or less once the other has
moved. A test moves a whole group of features, and tries the step of one feature outside it. If its
cost has changed, that is an *alarm*: the group holds a partner. If not, the feature is *cleared*
against the whole group.
"""

import math

import numpy as np

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.search.local.steps import Steps

# Up to this dimension, trying every pair is cheaper than testing groups.
_EVERY_PAIR_DIM = 20
_GROUP_SHARE = 1 / 3
_CONFIRMING_ROUNDS = 12
# A test that clears a pair outweighs this many alarms that it could explain.
_CLEARANCE_WEIGHT = 1.5
# With more partners than this for each feature, the pairs are too many to measure.
_MOST_PARTNERS = 4
# Groups to test, for each bit of precision and each bit that it takes to name a partner.
_GROUPS_PER_BIT = 0.45


def interacting_pairs(steps: Steps) -> Booleans | None:
    """A symmetric matrix of the pairs that interact, or None if there are none or too many."""
    dim = steps.dim
    pairs, cleared = np.zeros((dim, dim), dtype=bool), np.zeros((dim, dim))
    if dim <= _EVERY_PAIR_DIM:
        _confirm(steps, *np.triu_indices(dim, 1), pairs, cleared)
    elif (alarms := _screen(steps, cleared)) is not None:
        features, groups = alarms
        for _ in range(_CONFIRMING_ROUNDS):
            unexplained = ~(groups & pairs[features]).any(axis=1)
            features, groups = features[unexplained], groups[unexplained]
            first, second = _suspects(features, groups, cleared)
            if not len(first) or pairs.sum() > _MOST_PARTNERS * dim:
                break
            _confirm(steps, first, second, pairs, cleared)
    return pairs if 0 < pairs.sum() <= _MOST_PARTNERS * dim else None


def _screen(steps: Steps, cleared: Floats) -> tuple[Integers, Booleans] | None:
    """Move a random group of features, and see which other features' steps change their cost.

    Returns the feature and the group of each alarm, or None if nearly no test or nearly every test
    raises one. It counts the other tests in ``cleared``.
    """
    dim, rng = steps.dim, steps.rng
    features: list[int] = []
    groups: list[Booleans] = []
    tests = 0
    for _ in range(round(_GROUPS_PER_BIT * steps.bits * math.log2(dim))):
        group = rng.permutation(dim) < _GROUP_SHARE * dim
        outside = np.flatnonzero(~group)
        alarm = steps.cost_changes(np.repeat(steps.move_group(group), len(outside)), outside)
        cleared[outside[~alarm]] += group
        features += outside[alarm].tolist()
        groups += [group] * int(alarm.sum())
        tests += len(outside)
        if tests > 30 and not 0.1 < len(features) / tests < 0.8:
            return None
    cleared += cleared.T
    return np.array(features), np.array(groups)


def _suspects(features: Integers, groups: Booleans, cleared: Floats) -> Integers:
    """Each feature with alarms and the partner that would best explain them, as two rows."""
    votes = np.zeros_like(cleared)
    np.add.at(votes, features, groups)
    support = np.where(votes > 0, votes + votes.T - _CLEARANCE_WEIGHT * cleared, -np.inf)
    first = np.flatnonzero(support.max(axis=1) > -_CLEARANCE_WEIGHT)
    return np.unique(np.sort([first, support[first].argmax(axis=1)], axis=0), axis=1)


def _confirm(
    steps: Steps, first: Integers, second: Integers, pairs: Booleans, cleared: Floats
) -> None:
    """Test pairs one by one, and note the outcome in ``pairs`` or ``cleared``."""
    moved = steps.measure_singles(steps.rng.integers(2, size=len(first)), first)
    alarm = steps.cost_changes(moved, second)
    for one, other in ((first, second), (second, first)):
        pairs[one[alarm], other[alarm]] = True
        cleared[one[~alarm], other[~alarm]] += 1
