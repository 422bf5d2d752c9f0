"""Shapley interactions of order 2, through the shapiq library (Muschalik et al., 2024)."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
from shapiq.approximator import PermutationSamplingSII

from xaibench.core.arrays import Booleans, Floats
from xaibench.core.interactions import Interactions, Term
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.sampling import draw_seed, probability, rows_at
from xaibench.methods.shapley_budget import choose_baselines, permutations_for


def shapiq(problem: Problem) -> Ranking:
    """Values of single features and of pairs, against the nearest rows found to flip."""
    baselines = choose_baselines(problem)
    if not len(baselines):
        return empty(problem)
    at_source = probability(problem, np.zeros((1, problem.dim)))[0]
    sampler = PermutationSamplingSII(
        problem.dim, max_order=2, index="SII", random_state=draw_seed(problem)
    )
    values = []
    for done, baseline in enumerate(baselines):
        # shapiq counts a coalition each time that it asks for it, and the empty one once more.
        calls = 1 + sampler.iteration_cost * permutations_for(problem, len(baselines) - done)
        indices = sampler.approximate(calls, _game(problem, baseline, at_source))
        values.append(_as_k_sii(indices.dict_values))
    return Ranking.from_interactions(problem, values, rows_at(problem, baselines))


def _game(problem: Problem, baseline: Floats, at_source: float) -> Callable[[Booleans], Floats]:
    """P(class 1) with a coalition's features at the source. No coalition is paid for twice."""
    known = {np.ones(problem.dim, dtype=bool).tobytes(): at_source}

    def game(coalitions: Booleans) -> Floats:
        keys = [coalition.tobytes() for coalition in np.atleast_2d(coalitions)]
        if new := [key for key in dict.fromkeys(keys) if key not in known]:
            present = np.frombuffer(b"".join(new), dtype=bool).reshape(len(new), -1)
            outputs = probability(problem, np.where(present, 0.0, baseline))
            known.update(zip(new, outputs, strict=True))
        return np.array([known[key] for key in keys])

    return game


def _as_k_sii(indices: Interactions) -> Interactions:
    """Take half of each pair's value from each of its features, so that the values add up.

    shapiq can do this too, but goes through every pair, and all but a few of them are 0.
    """
    values: dict[Term, float] = defaultdict(float)
    for term, index in indices.items():
        if index:
            values[term] += index
            for feature in term if len(term) == 2 else ():
                values[feature,] -= index / 2
    return values
