"""The benchmark's own search, run on a table's quantities to find which of them to move."""

import numpy as np
from scipy.special import expit

from xaibench.core.arrays import Floats, Integers
from xaibench.core.model import Model
from xaibench.core.problem import Problem
from xaibench.explanation.grid import Grid
from xaibench.explanation.oracle import Reply
from xaibench.explanation.pool import Pool
from xaibench.explanation.refine import Refiner
from xaibench.search.nearest import find_nearest
from xaibench.search.options import few_calls

_CALLS = 100


def search_rays(
    grid: Grid, refiner: Refiner, pool: Pool, typical: Floats, budget: int, seed: int
) -> None:
    """Run the search on offsets. Every flip that it meets goes to the pool.

    It knows no bounds: each row is made legal on its way to the model, so a ray bends along a
    bound instead of ending there.
    """
    quantities = np.flatnonzero(~grid.has_levels)
    if not len(quantities) or budget < 10 * len(quantities):
        return

    def ask(rows: Floats) -> Reply:
        offsets = np.zeros((len(rows), grid.dim))
        offsets[:, quantities] = rows
        return refiner.ask(grid.points(offsets))

    def labels(rows: Floats) -> Integers:
        return ask(rows).flips.astype(np.int64)

    def probabilities(rows: Floats) -> Floats:
        chances = expit(ask(rows).margins)
        return np.column_stack([1 - chances, chances])

    problem = Problem(
        Model(labels, probabilities if refiner.guided else None),
        background=lambda: grid.offsets(typical)[:, quantities],
        source=np.zeros(len(quantities)),
        scale=np.ones(len(quantities)),
        label=0,
        max_distance=min(1.5 * pool.nearest, grid.widest()),
        max_order=pool.order,
        budget=budget,
        seed=seed,
    )
    find_nearest(problem, few_calls(_CALLS))
