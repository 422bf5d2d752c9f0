"""A model of flip distance: a cost for each step, and corrections for a few pairs of features.

Where steps affect one another, a descent stalls in one of very many local optima. If only a few
pairs interact, it is cheaper to find those pairs, measure them, and minimise the model.
"""

import math

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from xaibench.core.arrays import Booleans, Clusters, Floats
from xaibench.search.ledger import Ledger
from xaibench.search.local.group_tests import interacting_pairs
from xaibench.search.local.steps import Steps

_PROPOSALS = 64


def affordable_bits(ledger: Ledger) -> int:
    """To how many binary digits the budget can measure each cost, or 0 if to too few."""
    dim = ledger.problem.dim
    # A feature has about six costs. One more digit takes a query for each, and more group tests.
    bits = int((ledger.available / dim - 10) / (6 + 1.3 * math.log2(dim)))
    return min(bits, 8) if bits >= 4 else 0


def propose_from_pairs(ledger: Ledger, base: int, bits: int) -> Clusters | None:
    """The model's nearest clusters, best first, or None if no pair or too many interact."""
    steps = Steps(ledger, base, bits)
    pairs = interacting_pairs(steps)
    if pairs is None:
        return None
    choices, features = np.divmod(np.arange(2 * steps.dim), steps.dim)
    costs = np.zeros((steps.dim, 3))
    signs = steps.others + 1
    costs[features, signs.ravel()] = steps.costs(steps.measure_singles(choices, features))

    tables: dict[tuple[int, int], Floats] = {}
    first, second = np.nonzero(np.triu(pairs))
    corrections = steps.corrections(first, second)
    for one, other, values in zip(first.tolist(), second.tolist(), corrections, strict=True):
        tables[one, other] = table = np.zeros((3, 3))
        table[signs[:, one, None], signs[:, other]] = values
        tables[other, one] = table.T
    return _minimise(costs, pairs, tables)


def _minimise(costs: Floats, pairs: Booleans, tables: dict[tuple[int, int], Floats]) -> Clusters:
    """A beam search that sets the features one by one, in an order that keeps partners close.

    It keeps a beam for each sign of the latest feature, since that sign affects later costs.
    """
    dim = len(costs)
    beam, totals = np.zeros((1, dim), dtype=np.int8), np.zeros(1)
    placed = np.zeros(dim, dtype=bool)
    for feature in reverse_cuthill_mckee(csr_array(pairs), symmetric_mode=True).tolist():
        extended = totals[:, None] + costs[feature]
        for partner in np.flatnonzero(pairs[feature] & placed).tolist():
            extended += tables[partner, feature][beam[:, partner] + 1]
        kept = np.argsort(extended, axis=0, kind="stable")[:_PROPOSALS]
        totals = np.take_along_axis(extended, kept, axis=0).ravel()
        beam = beam[kept.ravel()]
        beam[:, feature] = np.tile([-1, 0, 1], len(kept))
        placed[feature] = True
    return beam[np.argsort(totals, kind="stable")[:_PROPOSALS]]
