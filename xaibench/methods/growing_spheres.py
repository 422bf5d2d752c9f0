"""Growing Spheres (Laugel et al., 2018). A point that flips is an enemy, in the paper's word."""

import math

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.clusters import cluster_of, first_occurrences
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.sampling import (
    BATCH_VALUES,
    flips,
    in_shell,
    is_limited,
    nearest_first,
    rows_at,
)

# The budget is divided among this many balls and shells, times √(budget / d).
_LAYERS, _LAYERS_IF_LIMITED = 10, 3
_WIDTH = 0.25
# Making an enemy sparse costs a row for each feature, so a small budget affords fewer than this.
_SELECTED = 4


def growing_spheres(problem: Problem) -> Ranking:
    """Find near enemies and make them sparse, over and over, and rank all that are met.

    Under a limit on the order, each sample moves only that many features.
    """
    factor = _LAYERS_IF_LIMITED if is_limited(problem) else _LAYERS
    layers = 1 + int(factor * math.sqrt(problem.budget / problem.dim))
    rows = min(max(2, problem.budget // layers), BATCH_VALUES // problem.dim)
    # A shell's width is a share of its radius, and a smaller one where volume grows faster.
    growth = math.exp(_WIDTH / math.sqrt(problem.max_order))
    radius = min(math.sqrt(problem.max_order), problem.max_distance)
    selected = min(_SELECTED, math.ceil(problem.budget / (25 * problem.dim)))
    kept = np.zeros((0, problem.dim))
    while problem.remaining:
        enemies, radius = _generate(problem, radius, growth, rows)
        enemies = nearest_first(enemies)
        kept = nearest_first(np.vstack([kept, enemies, _sparsify(problem, enemies[:selected])]))
        kept = kept[first_occurrences(cluster_of(kept))[: problem.k]]
    return Ranking.from_points(problem, rows_at(problem, kept))


def _generate(problem: Problem, radius: float, growth: float, rows: int) -> tuple[Floats, float]:
    """Shrink a ball until it holds no enemy, then add shells until one does.

    Return the enemies, and the radius from which the next search starts.
    """

    def enemies_between(inner: float, outer: float) -> Floats:
        drawn = in_shell(problem, min(rows, problem.remaining), inner, outer, problem.max_order)
        return drawn[flips(problem, drawn)] if len(drawn) else drawn

    found = []
    while len(enemies := enemies_between(0, radius)):
        found.append(enemies)
        radius = max(float(np.linalg.norm(enemies, axis=1).min()) / growth, 1e-12)
    while problem.remaining and not len(enemies):
        inner, radius = radius, min(radius * growth, problem.max_distance)
        # Past the last shell, the whole ball is searched again.
        enemies = enemies_between(inner if inner < radius else 0, radius)
    return np.vstack([*found, enemies]), radius


def _sparsify(problem: Problem, enemies: Floats) -> Floats:
    """Put each enemy's features back to the source, the least moved first, where it still flips."""
    sparse = enemies.copy()
    each = np.arange(len(sparse))
    for features in np.argsort(np.abs(enemies), axis=1).T[-problem.max_order : -1]:
        if not 0 < len(sparse) <= problem.remaining:
            break
        trial = sparse.copy()
        trial[each, features] = 0
        sparse = np.where(flips(problem, trial)[:, None], trial, sparse)
    return sparse
