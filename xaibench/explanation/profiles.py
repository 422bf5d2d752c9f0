"""What changing one feature at a time does, and the points that this suggests.

The *profile* of a base point is the model's margin at the base with one feature set to another
value, for many features and values. Each such value is an *option*. If the options' effects add
up, as in a linear model, a knapsack gives the nearest flip. If they do not, it gives a good guess.
"""

import functools
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.optimize import nnls

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.explanation.grid import Grid
from xaibench.explanation.knapsack import best_choices

_Options: TypeAlias = tuple[Integers, Floats]

_MOST_VALUES = 48
_MOST_CLASSES = 10


@dataclass(frozen=True)
class Profile:
    """The options of one base, sorted by feature. Undoing each of its changes is among them.

    Attributes:
        radius: Only points nearer than this are of use.
    """

    grid: Grid
    base: Floats
    radius: float
    features: Integers
    values: Floats

    def __len__(self) -> int:
        """How many points it takes to measure."""
        return 1 + len(self.features)

    def points(self) -> Floats:
        """The base, and then the base with each option."""
        points = np.tile(self.base, (len(self), 1))
        points[np.arange(1, len(self)), self.features] = self.values
        return points

    @functools.cached_property
    def costs(self) -> Floats:
        return self.grid.squared_lengths(self.features, self.values)

    def gains(self, margins: Floats) -> tuple[Floats, float]:
        """What each option gains over leaving its feature alone, and the gain that a flip needs."""
        effects, undone = margins[1:] - margins[0], np.zeros(self.grid.dim)
        undone[self.features[self.costs == 0]] = effects[self.costs == 0]
        return effects - undone[self.features], -float(margins[0] + undone.sum())

    def suggestions(self, margins: Floats, order: int, count: int) -> Floats:
        """The best choices just around the predicted flip, and others spread over all distances."""
        if not len(self.features):
            return self.base[None][:0]
        gains, needed = self.gains(margins)
        choices, totals = best_choices(self.features, self.costs, gains, self.radius, order)
        around = np.searchsorted(totals, needed) + np.array([0, 1, -1, 3])
        spread = (1 - np.arange(count) / count) ** 0.5 * (len(totals) - 1)
        rows = np.append(around, spread.astype(np.int64))[:count]
        choices = choices[rows[(rows >= 0) & (rows < len(totals))]]
        points = np.tile(self.grid.source, (len(choices), 1))
        row, group = np.nonzero(choices >= 0)
        points[row, self.features[choices[row, group]]] = self.values[choices[row, group]]
        return points

    def slopes(self, margins: Floats) -> Floats:
        """The least-squares slope of the margin in each quantity, and 0 for levels."""
        grid, features = self.grid, self.features
        steps = (self.values - self.base[features]) / grid.scale[features]
        rises = np.bincount(features, steps * (margins[1:] - margins[0]), grid.dim)
        runs = np.bincount(features, steps**2, grid.dim)
        return np.where(grid.has_levels, 0, rises / np.where(runs > 0, runs, 1))

    def smooth_margins(self, scores: Floats, wanted: Booleans) -> list[Floats]:
        """Margins to follow among many classes, with none of the true one's kinks where two tie."""
        if (~wanted).sum() == 1:
            margins = scores[:, wanted] - scores[:, ~wanted]
            return list(margins.T[np.argsort(-margins[0])[:_MOST_CLASSES]])
        # A target must beat every other class. The nearest point of that polytope lies along a mix
        # of its faces' normals, which is the dual of a least-distance problem.
        grid, margins = self.grid, scores[:, wanted] - scores[:, ~wanted]
        free = (grid.low < self.base) & (self.base < grid.high) | (self.base == grid.source)
        normals = np.array([self.slopes(margin) * free for margin in margins.T])
        needed = normals @ grid.offsets(self.base) - margins[0]
        mix = nnls(np.vstack([normals.T, needed]), np.append(np.zeros(grid.dim), 1))[0]
        return [margins.min(axis=1), *([margins @ mix / mix.sum()] if mix.any() else [])]


def own_profile(
    grid: Grid, base: Floats, radius: float, rows: int, rng: np.random.Generator
) -> Profile:
    """Options for the features that the base changes, densest near its own values."""
    return _sorted(grid, base, radius, *_own_options(grid, base, rows, rng))


def full_profile(
    grid: Grid, base: Floats, radius: float, rows: int, rng: np.random.Generator
) -> Profile:
    """Options for every feature, or for a random few if the rows do not go round."""
    changed = base != grid.source
    own = _own_options(grid, base, int(rows * min(2 * changed.mean(), 0.8)), rng)
    still = np.flatnonzero(~grid.has_levels & ~changed)
    rows = max(rows - len(own[0]), 0)
    levels = _level_options(grid, radius, max(rows // 2, rows - 6 * len(still)), rng)
    moves = _move_options(grid, still, radius, rows - len(levels[0]), rng)
    features = np.concatenate([own[0], levels[0], moves[0]])
    return _sorted(grid, base, radius, features, np.concatenate([own[1], levels[1], moves[1]]))


def _own_options(grid: Grid, base: Floats, rows: int, rng: np.random.Generator) -> _Options:
    """Each change undone, as it is, shorter and longer."""
    changed, own = np.flatnonzero(base != grid.source), grid.offsets(base)
    each = min(max(rows // max(len(changed), 1) - 2, 0), _MOST_VALUES)
    jitter = rng.random()
    shorter = 1 - _shares(each - each // 3, jitter, least=0.001)
    longer = 1 + 1.5 * _shares(each // 3, jitter, least=0.02)
    offsets = own[changed, None] * np.concatenate([[0, 1], shorter, longer])
    offsets[grid.has_levels[changed]] = 0
    features = changed.repeat(each + 2)
    distances = np.full(len(features), np.linalg.norm(own[~grid.has_levels]))
    values = grid.values(features, offsets.ravel(), distances)
    values[1 :: each + 2] = base[changed]
    return features, values


def _level_options(grid: Grid, radius: float, rows: int, rng: np.random.Generator) -> _Options:
    affordable = np.flatnonzero(grid.has_levels & (grid.level_cost < radius))
    counts = grid.high[affordable].astype(np.int64)
    levels = np.arange(counts.sum()) - (np.cumsum(counts) - counts).repeat(counts) + 1.0
    kept = rng.permutation(len(levels))[:rows]
    return affordable.repeat(counts)[kept], levels[kept]


def _move_options(
    grid: Grid, features: Integers, radius: float, rows: int, rng: np.random.Generator
) -> _Options:
    """Moves both ways: as far as the radius and the bounds allow, and ever shorter."""
    features = rng.permutation(features)[: rows // 2]
    each_way = min(max(rows // max(2 * len(features), 1), 1), _MOST_VALUES)
    places = np.append(0, (np.arange(each_way - 1) + rng.random()) / max(each_way - 1, 1))
    room = grid.offsets(np.array([grid.low, grid.high]))[:, features].clip(-radius, radius)
    offsets = (room.T[:, :, None] * (1 - places) * 0.1**places).ravel()
    features = features.repeat(2 * each_way)
    return features, grid.values(features, offsets, np.abs(offsets))


def _shares(count: int, jitter: float, least: float) -> Floats:
    """Numbers below 1 that crowd towards ``least``, and differ from one round to the next."""
    return least + (1 - least) * ((np.arange(count) + jitter) / max(count, 1)) ** 2.5


def _sorted(grid: Grid, base: Floats, radius: float, features: Integers, values: Floats) -> Profile:
    order = np.lexsort((values, features))
    features, values = features[order], values[order]
    new = np.ones(len(features), dtype=np.bool_)
    new[1:] = (features[1:] != features[:-1]) | (values[1:] != values[:-1])
    return Profile(grid, base, radius, features[new], values[new])
