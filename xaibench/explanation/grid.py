"""The rows that could exist, as points, and how far each lies from the explained row.

A *point* has one number for each feature that may change. For a quantity that is its value. For a
category, a one-hot group or a yes/no column it is the number of a level, and the explained row, the
*source*, has level 0. An *offset* is (point − source) / scale, so a level is its own offset.
"""

import math
from typing import NamedTuple

import numpy as np

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.core.compiled import inlined, kernel

# A value is rounded to a decimal place that is at most this share of its point's distance. So the
# model is only ever asked about numbers that can be printed in full.
_PRECISION = 5e-4


class Grid(NamedTuple):
    """One entry for each feature.

    Attributes:
        source: The explained row.
        scale: A quantity's standard deviation, and 1 for a feature with levels.
        low: The least value or level that is allowed.
        high: The greatest.
        level_cost: The distance to any other level, and 0 for a quantity.
        whole: Whether it takes only whole numbers, as levels do.
        single: Whether its column rounds to single precision.
        dropped: The level of a one-hot group at which all its columns are off, or else 0.
    """

    source: Floats
    scale: Floats
    low: Floats
    high: Floats
    level_cost: Floats
    whole: Booleans
    single: Booleans
    dropped: Floats

    @property
    def dim(self) -> int:
        return len(self.source)

    @property
    def has_levels(self) -> Booleans:
        return self.level_cost > 0

    def widest(self) -> float:
        """A distance just past that of every point."""
        corners = np.abs(self.lengths(np.array([self.low, self.high])))
        return 1.001 * float(np.linalg.norm(corners.max(axis=0)))

    def offsets(self, points: Floats) -> Floats:
        return (points - self.source) / self.scale

    def lengths(self, points: Floats) -> Floats:
        """The signed distance that each feature has moved."""
        offsets = self.offsets(points)
        return np.where(self.has_levels, (offsets != 0) * self.level_cost, offsets)

    def distances(self, points: Floats) -> Floats:
        return _distances(points, self.source, self.scale, self.level_cost)

    def squared_lengths(self, features: Integers, values: Floats) -> Floats:
        """What giving each feature its value adds to the square of a point's distance."""
        offsets = (values - self.source[features]) / self.scale[features]
        cost = self.level_cost[features]
        return np.square(np.where(cost > 0, (offsets != 0) * cost, offsets))

    def points(self, offsets: Floats) -> Floats:
        """The nearest legal points. A feature stops at its bound while the others go on."""
        return _points(offsets, self)

    def values(self, features: Integers, offsets: Floats, distances: Floats) -> Floats:
        """The same for single features, each within a point that lies at about that distance."""
        return _values(features, offsets, distances, self)

    def cut(self, points: Floats, order: int) -> Floats:
        """The points with only their ``order`` longest moves."""
        if order >= self.dim:
            return points
        longest = np.argpartition(-np.abs(self.lengths(points)), order, axis=1)[:, :order]
        cut = np.tile(self.source, (len(points), 1))
        np.put_along_axis(cut, longest, np.take_along_axis(points, longest, axis=1), axis=1)
        return cut

    def ball(self, radius: float, order: int, limit: int) -> Floats | None:
        """Every point within a radius, or None if there are more than ``limit``."""
        if not self.whole.all():
            return None
        points, squares = self.source[None], np.zeros(1)
        reach = np.where(self.has_levels, np.inf, radius * self.scale)
        lows = np.maximum(self.low, np.ceil(self.source - reach))
        highs = np.minimum(self.high, np.floor(self.source + reach))
        if (highs - lows).max() > limit:
            return None
        for feature in range(self.dim):
            values = np.union1d(np.arange(lows[feature], highs[feature] + 1), self.source[feature])
            costs = self.squared_lengths(np.full(len(values), feature), values)
            # The points that afford each value are the first few, since they are sorted.
            counts = np.searchsorted(squares, radius**2 - costs)
            if counts.sum() > (limit if order >= self.dim else 8 * limit):
                return None
            rows = np.concatenate([np.arange(count) for count in counts])
            points, squares = points[rows], squares[rows] + costs.repeat(counts)
            points[:, feature] = values.repeat(counts)
            kept = np.flatnonzero((points != self.source).sum(axis=1) <= order)
            kept = kept[np.argsort(squares[kept], kind="stable")]
            points, squares = points[kept], squares[kept]
        return points if len(points) <= limit else None


@kernel
def _distances(points: Floats, source: Floats, scale: Floats, level_cost: Floats) -> Floats:
    squares = np.zeros(len(points))
    for row in range(len(points)):
        for feature in range(len(source)):
            offset = (points[row, feature] - source[feature]) / scale[feature]
            if level_cost[feature] > 0 and offset != 0:
                offset = level_cost[feature]
            squares[row] += offset * offset
    return np.sqrt(squares)


@kernel
def _points(offsets: Floats, grid: Grid) -> Floats:
    source, scale, low, high, level_cost, whole, single, _ = grid
    points = np.empty(offsets.shape)
    for row, moves in enumerate(offsets):
        square = 0.0
        for j, move in enumerate(moves):
            value = min(max(source[j] + scale[j] * move, low[j]), high[j])
            square += 0.0 if level_cost[j] > 0 else ((value - source[j]) / scale[j]) ** 2
        distance = np.sqrt(square)
        for j, move in enumerate(moves):
            points[row, j] = _legal(
                move, distance, source[j], scale[j], low[j], high[j], whole[j], single[j]
            )
    return points


@kernel
def _values(features: Integers, offsets: Floats, distances: Floats, grid: Grid) -> Floats:
    source, scale, low, high, _, whole, single, _ = grid
    values = np.empty(len(features))
    for row, j in enumerate(features):
        values[row] = _legal(
            offsets[row], distances[row], source[j], scale[j], low[j], high[j], whole[j], single[j]
        )
    return values


@inlined
def _legal(
    offset: float,
    distance: float,
    source: float,
    scale: float,
    low: float,
    high: float,
    whole: bool,
    single: bool,
) -> float:
    if offset == 0:
        return source
    # Past 14 digits a decimal number is no longer exact.
    step = max(_PRECISION * max(distance, 1e-4) * scale, 1e-13 * abs(source))
    places = 0 if whole else -math.floor(math.log10(step))
    up, down = 10.0 ** max(places, 0), 10.0 ** max(-places, 0)
    steps = np.rint(min(max(source + scale * offset, low), high) * up / down)
    value = source
    # Rounding may cross a bound, and then the next number inward is taken.
    for inward in (0.0, np.sign(offset)):
        value = (steps - inward) * down / up
        value = float(np.float32(value)) if single else value
        if low <= value <= high:
            break
    moved = (value - source) * offset > 0 and (whole or abs(offset) * scale > down / up / 2)
    return value if moved and low <= value <= high else source
