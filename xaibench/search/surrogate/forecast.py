"""Where the surrogate expects rays to flip first, and which queries would tell most.

A ray's *nearness* is one over its flip distance, and 0 if it never flips. An answer's regret falls
in proportion to its rays' nearness, so that is what is averaged and compared here.
"""

import numpy as np
from scipy.special import expit

from xaibench.core.arrays import Floats, Integers
from xaibench.search.surrogate.history import History
from xaibench.search.surrogate.margin_process import MarginProcess
from xaibench.search.surrogate.ordering import least
from xaibench.search.surrogate.tangent_planes import TangentPlanes

Surrogate = MarginProcess | TangentPlanes

_GRID_POINTS = 9
# The grid goes this far past the cutoff, so that rays which just miss it can be told apart.
_OVERSHOOT = 1.15
# A ray that has been queried often flips less often than the surrogate thinks.
_DOUBT_PER_VISIT = 0.15
# Bringing a leader nearer changes only the answer's order, so it counts for this much.
_LEADER_WEIGHT = 0.1
_QUERIES_PER_RAY = 3


class Forecast:
    """Some rays, each with its chance of being flipped at each of a grid of distances.

    Attributes:
        rays: The rays, in falling order of expected nearness. The first k are the *leaders*.
    """

    def __init__(
        self, history: History, surrogate: Surrogate, rays: Integers, cutoff: float
    ) -> None:
        high, max_distance = history.high[rays], history.problem.max_distance
        ends = high.clip(max=min(_OVERSHOOT * cutoff, max_distance))
        grid = _grid(history, rays, ends)
        mean, deviation = surrogate.predict(rays, grid)
        doubt = surrogate.overconfidence + _DOUBT_PER_VISIT * history.visits[rays, None]
        # The logistic curve is close to the normal one, with the heavier tails that jumps call for.
        chances = expit(1.7 * mean / deviation) ** (1 + doubt)
        chances[grid == history.low[rays, None]] = 0
        chances[grid == high[:, None]] = 1

        # Rays may flip back, so one has flipped by a distance if it is flipped at any before it.
        flipped_by = np.maximum.accumulate(chances, axis=1)
        first_flip = np.diff(flipped_by, axis=1, prepend=0, append=1)
        between = (grid[:, 1:] + grid[:, :-1]) / 2
        nearness = 1 / np.column_stack([grid[:, 0], between, high])

        order = least(-(first_flip * nearness).sum(axis=1), len(rays))
        self.rays, self._grid, self._chances = rays[order], grid[order], chances[order]
        self._high, self._first_flip, self._nearness = (
            high[order],
            first_flip[order],
            nearness[order],
        )
        self._k = history.problem.k

    def best_queries(self, count: int, kth: float) -> tuple[Integers, Floats]:
        """The rays and distances of greatest expected improvement on the k-th's distance."""
        bar = 1 / kth
        known = np.maximum(1 / self._high[:, None], bar)
        gains = (1 / self._grid - known).clip(min=0) * self._chances
        columns = np.argsort(-gains, kind="stable")[:, :_QUERIES_PER_RAY]
        gains = np.take_along_axis(gains, columns, axis=1)

        # What matters about a leader is the risk that it does not belong in the answer.
        leaders = slice(self._k)
        risk = (self._first_flip[leaders] * (bar - self._nearness[leaders]).clip(min=0)).sum(axis=1)
        shares = gains[leaders] / gains[leaders, :1].clip(min=1e-300)
        gains[leaders] = _LEADER_WEIGHT * gains[leaders] + risk[:, None] * shares
        # A second query of one ray in a batch would partly repeat the first.
        gains *= 0.3 ** np.arange(_QUERIES_PER_RAY)
        rows, ranks = np.divmod(least(-gains.ravel(), count), _QUERIES_PER_RAY)
        return self.rays[rows], self._grid[rows, columns[rows, ranks]]


def _grid(history: History, rays: Integers, ends: Floats) -> Floats:
    """Rising distances for each ray: random ones, denser towards its end, ``low``, and that end."""
    draws = history.problem.rng.random((len(rays), _GRID_POINTS))
    spread = (np.arange(_GRID_POINTS) + draws) / _GRID_POINTS
    low = history.low[rays]
    low = np.where((low > 0) & (low < ends), low, ends / 2)
    return np.sort(np.column_stack([ends[:, None] * (1 - spread**1.6), low, ends]), axis=1)
