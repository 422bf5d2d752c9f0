"""Predicts the margin from gradients, by blending the tangent planes of the nearest queries.

A ReLU network is its own tangent plane near each query, so a query at a predicted flip is a Newton
step for its ray, and informs the rays around it too.
"""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.search.surrogate.history import NO_MOVE, History

# A plane's error per unit of distance from its query, as a share of the steepest feature's slope.
_DRIFT = 0.4


class TangentPlanes:
    """Stands in for ``MarginProcess`` when the model gives gradients."""

    overconfidence = 0.0

    def __init__(self, history: History) -> None:
        self._history = history

    def fit(self, rays: Integers, moves: Integers, cutoff: float) -> None:
        """Take in every plane, whichever rays are of interest."""
        offsets, margins, slopes = map(np.concatenate, zip(*self._history.tangents, strict=True))
        intercepts = margins - (offsets * slopes).sum(axis=1)
        self._planes = intercepts, slopes.T.copy(), offsets.T.copy(), (offsets**2).sum(axis=1)
        self._drift_squared = _DRIFT**2 * (slopes**2).mean(axis=0).max()

    def predict(self, rays: Integers, distances: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation at a row of distances along each ray."""
        moves = np.repeat(self._history.moves[rays], distances.shape[1], axis=0)
        steps = (distances / self._history.length[rays, None]).ravel()
        mean, disagreement, gap_squared = _blend(moves, steps, *self._planes)
        deviation = np.sqrt(disagreement + self._drift_squared * gap_squared) + 1e-9
        return mean.reshape(distances.shape), deviation.reshape(distances.shape)


@kernel
def _blend(
    moves: Integers,
    steps: Floats,
    intercepts: Floats,
    slopes: Floats,
    offsets: Floats,
    squared_norms: Floats,
) -> tuple[Floats, Floats, Floats]:
    """For each point, the planes' mean and variance, and about the least squared gap to a query.

    A plane's weight is the gap to its query to the power −6, so the nearest few decide.
    """
    means, variances, least_gaps = np.empty(len(moves)), np.empty(len(moves)), np.empty(len(moves))
    heights, gaps = np.empty(len(intercepts)), np.empty(len(intercepts))
    for row in range(len(moves)):
        for plane in range(len(heights)):
            heights[plane], gaps[plane] = intercepts[plane], squared_norms[plane]
        for move in moves[row]:
            if move != NO_MOVE:
                offset = (2 * (move % 2) - 1) * steps[row]
                their_slopes, their_offsets = slopes[move // 2], offsets[move // 2]
                for plane in range(len(heights)):
                    heights[plane] += offset * their_slopes[plane]
                    gaps[plane] += offset * (offset - 2 * their_offsets[plane])
        weights = total = squares = 0.0
        for plane in range(len(heights)):
            weight = 1 / (max(gaps[plane], 0.0) + 1e-12) ** 3
            weights += weight
            total += weight * heights[plane]
            squares += weight * heights[plane] ** 2
        means[row] = total / weights
        variances[row] = max(squares / weights - means[row] ** 2, 0.0)
        least_gaps[row] = weights ** (-1 / 3)
    return means, variances, least_gaps
