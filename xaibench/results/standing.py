"""Methods in order of a score, and which of their leads are significant."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.scoring.intervals import Spaces, excludes_zero
from xaibench.scoring.scores import SCORES


class Standing:
    """Ranks the columns of ``values``, which hold a score of each method on the same spaces.

    Args:
        ranked: Whether each column takes part. References do not, nor does an unknown mean.

    Attributes:
        order: The ranked columns, best first.
        ranks: The rank of each of those. Equal means share the better rank.
    """

    def __init__(
        self, spaces: Spaces, values: Floats, score: str, ranked: Sequence[bool] | Booleans
    ) -> None:
        self._spaces, self._values = spaces, values
        costs = spaces.means(values).round(12) * (-1 if SCORES[score].higher_is_better else 1)
        columns = np.flatnonzero(np.asarray(ranked, dtype=bool) & ~np.isnan(costs))
        self.order: Integers = columns[np.argsort(costs[columns], kind="stable")]
        self.ranks: Integers = 1 + np.searchsorted(costs[self.order], costs[self.order])

    @cached_property
    def close(self) -> Integers:
        """The columns that are not significantly ahead of the next."""
        ahead, behind = self.order[:-1], self.order[1:]
        return ahead[~differ(self._spaces, self._values, ahead, behind)]

    @cached_property
    def level(self) -> Integers:
        """The columns that are not significantly worse than the best, which is among them."""
        return self.order[~differ(self._spaces, self._values, self.order[:1], self.order)]


def differ(spaces: Spaces, values: Floats, first: Integers, second: Integers) -> Booleans:
    """Whether each pair of columns differs significantly."""
    _, low, high = spaces.estimate(values[:, first] - values[:, second])
    return excludes_zero(low, high)
