"""Random changes to points, which find the flips that no profile foresees."""

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.explanation.grid import Grid
from xaibench.explanation.profiles import Profile

_DROP_CHANCE = 0.35
# This share of new moves goes by what helped at the source. The rest treat all features alike.
_FAVOURED_SHARE = 0.7


class Mutator:
    """Makes children of points. A *move* raises or lowers a quantity, or picks a level."""

    def __init__(self, grid: Grid, order: int, rng: np.random.Generator) -> None:
        self._grid, self._order, self._rng = grid, order, rng
        self._counts = np.where(grid.has_levels, grid.high, 2).astype(np.int64)
        self._firsts = np.cumsum(self._counts) - self._counts
        self._features = np.arange(grid.dim).repeat(self._counts)
        places = np.arange(len(self._features)) - self._firsts[self._features]
        self._offsets = np.where(grid.has_levels[self._features], places + 1, 2 * places - 1)
        room = np.where(self._offsets < 0, *np.array([grid.low, grid.high])[:, self._features])
        has_room = room != grid.source[self._features]
        self._chances = self._even = has_room / self._counts[self._features] / grid.dim

    def favour(self, profile: Profile, margins: Floats) -> None:
        """Prefer the moves that gain most for their length in the source's profile."""
        grid, features = self._grid, profile.features
        raised = profile.values > grid.source[features]
        places = np.where(grid.has_levels[features], profile.values - 1, raised).astype(np.int64)
        merits = np.zeros(len(self._features))
        worth = profile.gains(margins)[0] / np.sqrt(profile.costs + 0.05)
        np.maximum.at(merits, self._firsts[features] + places, worth)
        if (merits := merits * self._even).any():
            shares = _FAVOURED_SHARE * merits / merits.sum()
            self._chances = (1 - _FAVOURED_SHARE) * self._even + shares

    def children(self, parents: Floats, radii: Floats) -> Floats:
        """One for each parent, at that radius: its moves are resized, and some dropped or added."""
        grid, rng, count = self._grid, self._rng, len(parents)
        offsets = grid.offsets(parents)
        row, feature = np.nonzero(offsets)
        spread = 0.03 * 25 ** rng.random(count)
        resized = np.exp(spread[row] * rng.standard_normal(len(row)))
        offsets[row, feature] *= np.where(grid.has_levels[feature], 1, resized)

        orders = np.bincount(row, minlength=count)
        added = np.where(orders > 0, rng.integers(3, size=count), rng.integers(2, 4, size=count))
        drops = (orders > 0) & ((rng.random(count) < _DROP_CHANCE) | (orders + added > self._order))
        dropped = (np.cumsum(orders) - 1 - (rng.random(count) * orders).astype(np.int64))[drops]
        offsets[row[dropped], feature[dropped]] = 0

        row = np.arange(count).repeat(np.minimum(added, self._order - orders + drops))
        totals = np.cumsum(self._chances)
        moves = np.searchsorted(totals[:-1], rng.random(len(row)) * totals[-1])
        feature, sizes = self._features[moves], radii[row] * 0.8 * rng.random(len(row)) ** 1.5
        offsets[row, feature] = self._offsets[moves] * np.where(grid.has_levels[feature], 1, sizes)
        return grid.points(self._scaled_to(offsets, radii))

    def _scaled_to(self, offsets: Floats, radii: Floats) -> Floats:
        """Stretch the quantities to fill what the changes of level leave of each radius."""
        grid = self._grid
        left = radii**2 - (offsets != 0) @ grid.level_cost**2
        used = np.square(offsets) @ ~grid.has_levels
        factors = np.sqrt(left.clip(min=0) / np.where(used > 0, used, 1))
        return offsets * np.where(grid.has_levels, 1, factors[:, None])
