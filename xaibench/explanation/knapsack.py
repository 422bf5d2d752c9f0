"""The best changes for each distance, if their effects add up: a multiple-choice knapsack."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel

_BINS = 200
# The table has a layer for each number of changes. Past this many, they are not counted.
_LAYERS = 12


@kernel
def best_choices(
    features: Integers, costs: Floats, gains: Floats, radius: float, order: int
) -> tuple[Integers, Floats]:
    """Choose at most one option for each feature, and at most ``order`` in all.

    Args:
        features: Each option's feature, in rising order.
        costs: What it adds to the square of the distance.
        gains: What it adds to the margin.
        radius: The greatest distance.
        order: The most options that one choice may hold.

    Returns:
        A row for each choice, with the option taken for each distinct feature or −1, and the total
        gain of each. Every row is farther than the one before, and gains more.
    """
    starts = np.flatnonzero(np.append(True, features[1:] != features[:-1]))
    ends = np.append(starts[1:], len(features))
    counted = int(order < len(starts) and order <= _LAYERS)
    states = (order * counted + 1) * _BINS
    # A state is a number of changes and a bin of distance. It keeps the choice that gains most
    # for its distance, with its exact cost, so that bins add no rounding error.
    cost, gain, merit = np.zeros(states), np.zeros(states), np.zeros(states)
    merit[0] = np.inf
    taken = np.full((len(starts), states), -1, np.int32)
    before = np.zeros((len(starts), states), np.int32)
    for group in range(len(starts)):
        old_cost, old_gain, reached = cost.copy(), gain.copy(), np.flatnonzero(merit)
        for option in range(starts[group], ends[group]):
            if gains[option] <= 0 or costs[option] <= 0:
                continue
            for state in reached:
                distance = np.sqrt(old_cost[state] + costs[option])
                if distance >= radius:
                    continue
                place = 1 + int(distance / radius * (_BINS - 1))
                new = (state // _BINS + counted) * _BINS + min(place, _BINS - 1)
                total = old_gain[state] + gains[option]
                if new < states and total > merit[new] * distance:
                    cost[new], gain[new], merit[new] = distance**2, total, total / distance
                    taken[group, new], before[group, new] = option, state

    choices, totals, found = np.empty((states, len(starts)), np.int64), np.zeros(states + 1), 0
    for last in np.argsort(cost):
        if gain[last] > totals[found] * (1 + 1e-9):
            state = last
            for group in range(len(starts) - 1, -1, -1):
                choices[found, group] = taken[group, state]
                if taken[group, state] >= 0:
                    state = before[group, state]
            found += 1
            totals[found] = gain[last]
    return choices[:found], totals[1 : found + 1]
