"""Do the answers of a rerun bear out those of an entry?

They need not be identical. Another CPU rounds differently, and so settles a few near-ties the
other way, which helps a method as often as it hurts. Cells that were edited by hand differ too,
but in the entry's favour.
"""

import math

import numpy as np

from xaibench.board.answers import Answer
from xaibench.board.checked import Cells
from xaibench.board.permutation import goodness
from xaibench.results.records import Row
from xaibench.scoring.scores import SCORES

# The share of cells that may differ.
MOST_DIFFERING = 0.1
# What chance may add to the score that a suite is ranked by, summed over a run's cells, on a
# machine like the entry's and on another. The other scores move in bigger steps, and get twice it.
ALLOWANCE_HERE, ALLOWANCE_ELSEWHERE = 0.25, 1.0
_STANDARD_DEVIATIONS = 3


def same_answer(first: Answer | Row, second: Answer | Row) -> bool:
    """Whether two cells gave the same clusters for the same queries, or both failed."""
    outcomes = [
        (cell["clusters"], cell["queries"]) if cell["status"] == "ok" else None
        for cell in (first, second)
    ]
    return outcomes[0] == outcomes[1]


def flattered_score(claimed: Cells, again: Cells, ranked_by: str, allowance: float) -> str | None:
    """The first score, if any, on which the claimed cells beat their rerun by more than chance.

    For a method whose answers swing widely, the allowance grows by three standard deviations of
    the sum. Those are estimated from the cells where the rerun did better, which an editor has no
    reason to make: by symmetry they hold half of the variance.
    """
    for name in sorted(SCORES, key=lambda name: name != ranked_by):
        gains = goodness(claimed, name) - goodness(again, name)
        deviation = math.sqrt(2 * np.square(gains[gains < 0]).sum())
        least = allowance if name == ranked_by else 2 * allowance
        if gains.sum() > least + _STANDARD_DEVIATIONS * deviation:
            return name
    return None
