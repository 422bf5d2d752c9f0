"""Every query of the surrogate search, and what it showed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from xaibench.core.arrays import Clusters, Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.core.problem import Problem

# A ray is stored as its moves in rising order, filled up with this. So it takes little memory
# however many features there are, and ``take(moves, mode="clip")`` reads a table's last entry here.
NO_MOVE = 2**30
# A tree's probability can be exactly 0 or 1, so this much is added to both before taking logs.
_SMOOTHING = 0.1
_TINY = 1e-300
# A model is stepwise if a nudge of this many units changes nothing. Single precision still sees it.
_NUDGE = 1e-5
# Gradients take d values each, so only those of each batch's first rows are kept.
_TANGENTS_PER_BATCH = 16


class History:
    """The rays that have been met, by id, and the queries along them. It starts at the source.

    Attributes:
        stepwise: Whether the model is flat around the source, as trees and bare labels are.
        source_margin: The margin at the source.
        moves, length: For each ray, its moves, and the square root of their number.
        visits: For each ray, how often it has been queried.
        high: For each ray, the least distance at which it was seen to flip, or infinity.
        low: For each ray, a distance below ``high`` at which it did not flip. It may flip nearer.
        rate: For each ray, the steepest rise of the margin from the source, per unit of distance.
        rays, distances, margins: For each query, its ray, its distance and its margin.
        tangents: If the model has gradients, batches of offsets with their margins and slopes.
    """

    def __init__(self, problem: Problem, max_order: int) -> None:
        self.problem, self.max_order = problem, max_order
        self._ids: dict[bytes, int] = {}
        self._key = np.dtype((np.void, 8 * max_order))
        self.moves: Integers = np.zeros((0, max_order), dtype=np.int64)
        self.length, self.low, self.high, self.rate = np.zeros((4, 0))
        self.visits, self.rays = np.zeros((2, 0), dtype=np.int64)
        self.distances, self.margins = np.zeros((2, 0))
        self.tangents: list[tuple[Floats, Floats, Floats]] = []

        self.stepwise = problem.access == "labels"
        if problem.access == "probabilities":
            nudged = problem.source + _NUDGE * problem.scale * problem.rng.normal(size=problem.dim)
            near = problem.predict_proba([problem.source, nudged])
            self.stepwise = bool((near[0] == near[1]).all())
        elif problem.access == "gradients":
            near = self._probabilities(np.zeros((1, problem.dim)))
        else:
            near = np.eye(2)[[problem.label]]
        self.source_margin = float(self._margins(near)[0])

    def add(self, moves: Integers) -> Integers:
        """The id of each row of moves, new or known."""
        known = self._ids
        keys: list[Any] = moves.view(self._key).ravel().tolist()
        ids = np.array([known.setdefault(key, len(known)) for key in keys], dtype=np.int64)
        if len(known) > len(self.moves):
            self._grow(len(known) * 3 // 2)
        self.moves[ids] = moves
        self.length[ids] = np.sqrt(np.count_nonzero(moves != NO_MOVE, axis=1))
        return ids

    def query(self, rays: Integers, distances: Floats, cutoff: float) -> Floats:
        """Send a row for each ray and distance in one call, and return their margins."""
        offsets = _offsets(self.moves[rays], distances / self.length[rays], self.problem.dim)
        margins = self._margins(self._probabilities(offsets))
        self.rays = np.concatenate([self.rays, rays])
        self.distances = np.concatenate([self.distances, distances])
        self.margins = np.concatenate([self.margins, margins])

        np.add.at(self.visits, rays, 1)
        np.minimum.at(self.high, rays, np.where(margins > 0, distances, np.inf))
        self.low[rays] *= self.low[rays] < self.high[rays]
        np.maximum.at(self.low, rays, np.where(distances < self.high[rays], distances, 0))
        # A small jump very near the source is a steep rise, but promises little.
        rates = (margins - self.source_margin) / distances.clip(min=0.7 * cutoff)
        np.maximum.at(self.rate, rays, rates)
        return margins

    def clusters(self, rays: Integers) -> Clusters:
        return _offsets(self.moves[rays], np.ones(len(rays)), self.problem.dim).astype(np.int8)

    def _probabilities(self, offsets: Floats) -> Floats:
        problem = self.problem
        rows = offsets * problem.scale
        rows += problem.source
        if problem.access != "gradients":
            return problem.predict_proba(rows)
        probabilities, gradients = problem.proba_and_gradient(rows)
        kept = probabilities[:_TANGENTS_PER_BATCH]
        slopes = gradients[: len(kept)] * problem.scale * (1 - 2 * problem.label)
        slopes /= kept.prod(axis=1, keepdims=True) + _TINY
        self.tangents.append((offsets[: len(kept)].copy(), self._margins(kept), slopes))
        return probabilities

    def _margins(self, probabilities: Floats) -> Floats:
        label = self.problem.label
        logs = np.log(probabilities + (_SMOOTHING if self.stepwise else _TINY))
        margins = logs[:, 1 - label] - logs[:, label]
        # At exactly one half the label is 0, which is a flip if the source's is 1.
        return np.where(margins == 0, label * _TINY, margins)

    def _grow(self, capacity: int) -> None:
        def padded(array: NDArray[Any], value: float) -> NDArray[Any]:
            extra = np.full((capacity - len(array), *array.shape[1:]), value, dtype=array.dtype)
            return np.concatenate([array, extra])

        self.moves, self.length = padded(self.moves, NO_MOVE), padded(self.length, 1)
        self.low, self.high = padded(self.low, 0), padded(self.high, np.inf)
        self.rate, self.visits = padded(self.rate, -np.inf), padded(self.visits, 0)


@kernel
def _offsets(moves: Integers, steps: Floats, dim: int) -> Floats:
    offsets = np.zeros((len(moves), dim))
    for row in range(len(moves)):
        for move in moves[row]:
            if move != NO_MOVE:
                offsets[row, move // 2] = (2 * (move % 2) - 1) * steps[row]
    return offsets
