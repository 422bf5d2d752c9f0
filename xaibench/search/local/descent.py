"""A descent that takes every helpful step at once, from many starts together."""

import numpy as np

from xaibench.core.arrays import Booleans, Clusters, Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.search.ledger import GUESS, HIGH, Ledger
from xaibench.search.neighbours import neighbours

_CHECKED_FEATURES = 16


def descend(
    ledger: Ledger, bases: Integers, known_optima: Clusters, thorough: bool
) -> tuple[list[int], int]:
    """Follow each base down to a local optimum, or to within a step of a known one.

    The first round tries every step, with one query each at the base's distance. Later rounds try
    only the steps that carry a feature on in the way that helped, as from −1 by 0 to +1. If
    features do not interact, that reaches the optimum. A last round, the *check*, looks for late
    steps, and the descent goes on if it finds one. It tries every step if ``thorough`` or once a
    late step has been met, and otherwise a sample.

    Returns where the descents ended, and how many checks found a late step.
    """
    problem = ledger.problem
    # The way each feature has been moving. A row of zeros asks for a check.
    headings = np.zeros((len(bases), problem.dim), dtype=np.int8)
    ends: list[int] = []
    late_steps, first_round = 0, True
    while len(bases):
        # Near an optimum, a step on a smooth boundary is worth only about one part in d².
        ledger.measure(bases, share=min(2 / problem.dim**2, 0.1))
        clusters, checking = ledger.clusters[bases], np.logical_not(headings.any(axis=1))
        around, origins = neighbours(clusters, problem.max_order)
        chance = 1.0 if first_round or thorough or late_steps else _CHECKED_FEATURES / problem.dim
        draws = problem.rng.random(len(origins))
        tried = _worth_trying(clusters, headings, around, origins, checking, draws / chance)
        ids, origins = ledger.add(around[tried]), origins[tried]
        distances = ledger.low[bases][origins]
        ledger.probe(ids, distances, distances / problem.dim)

        helpful, counts = _helpful(ledger.table, bases, ids, origins, draws)
        moved = counts > 0
        late_steps += 0 if first_round else int(np.count_nonzero(moved & checking))
        headings = _summed_steps(ledger.clusters, bases, helpful, counts)
        bases = _combine(ledger, bases, helpful, counts)
        going = (moved | ~checking) & _unexplored(ledger.clusters, bases, known_optima)
        ends += bases[~going].tolist()
        bases, headings, first_round = bases[going], headings[going], False
    return ends, late_steps


def _combine(ledger: Ledger, bases: Integers, helpful: Integers, counts: Integers) -> Integers:
    """From each base, take all its helpful steps, or else half of them, and so on down to one.

    A combination must do at least as well as the best step alone.
    """
    chosen, counts = helpful[:, 0].copy(), counts.copy()
    bars = ledger.high[chosen]
    while len(rows := (counts > 1).nonzero()[0]):
        steps = _summed_steps(ledger.clusters, bases[rows], helpful[rows], counts[rows])
        combined = ledger.add(ledger.clusters[bases[rows]] + steps)
        ledger.probe(combined, bars[rows], bars[rows] * counts[rows] / (2 * ledger.problem.dim))
        better = ledger.high[combined] <= bars[rows]
        chosen[rows[better]] = combined[better]
        counts[rows] = np.where(better, 1, counts[rows] // 2)
    return chosen


@kernel
def _worth_trying(
    clusters: Clusters,
    headings: Clusters,
    around: Clusters,
    origins: Integers,
    checking: Booleans,
    draws: Floats,
) -> Booleans:
    """The neighbours that lie along their base's heading, or that its check has drawn."""
    tried = np.empty(len(around), dtype=np.bool_)
    for row, origin in enumerate(origins):
        onward = False
        for feature in range(around.shape[1]):
            step = around[row, feature] - clusters[origin, feature]
            onward |= step * headings[origin, feature] > 0
        tried[row] = onward or (checking[origin] and draws[row] < 1)
    return tried


@kernel
def _helpful(
    table: Floats, bases: Integers, ids: Integers, origins: Integers, draws: Floats
) -> tuple[Integers, Integers]:
    """For each base, a row of its nearer neighbours, best first, and their count.

    Ties fall at random. A base with no nearer neighbour is its own first entry.
    """
    helpful = np.empty((len(bases), 1 + len(ids)), dtype=np.int64)
    counts = np.zeros(len(bases), dtype=np.int64)
    for origin, base in enumerate(bases):
        helpful[origin, 0] = base
    for row, ray in enumerate(ids):
        origin = origins[row]
        if table[HIGH, ray] < table[HIGH, bases[origin]]:
            listed, count = helpful[origin], counts[origin]
            place, tie_break = count, int(draws[row] * (count + 1))
            key = (table[GUESS, ray], tie_break)
            while place and (table[GUESS, listed[place - 1]], place - 1) >= key:
                listed[place] = listed[place - 1]
                place -= 1
            listed[place] = ray
            counts[origin] += 1
    return helpful, counts


@kernel
def _summed_steps(
    clusters: Clusters, bases: Integers, helpful: Integers, counts: Integers
) -> Clusters:
    """For each base, the way in which its first helpful steps together move each feature."""
    steps = np.zeros((len(bases), clusters.shape[1]), dtype=np.int8)
    for row, base in enumerate(bases):
        for ray in helpful[row, : counts[row]]:
            for feature in range(clusters.shape[1]):
                total = steps[row, feature] + clusters[ray, feature] - clusters[base, feature]
                steps[row, feature] = max(-1, min(total, 1))
    return steps


@kernel
def _unexplored(clusters: Clusters, bases: Integers, known_optima: Clusters) -> Booleans:
    """Whether each base is neither a repeat of an earlier one nor within a step of an optimum."""
    unexplored = np.ones(len(bases), dtype=np.bool_)
    for row, base in enumerate(bases):
        for earlier in bases[:row]:
            unexplored[row] &= earlier != base
        for optimum in range(len(known_optima)):
            apart = 0
            for feature in range(clusters.shape[1]):
                apart += abs(int(clusters[base, feature] - known_optima[optimum, feature]))
            unexplored[row] &= apart > 1
    return unexplored
