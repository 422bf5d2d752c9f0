"""A linear stand-in for a model that gives only labels, fitted around the nearest flip."""

import warnings

import numpy as np

from xaibench.core.arrays import Booleans, Floats
from xaibench.explanation.grid import Grid
from xaibench.explanation.profiles import Profile

_KEPT_VALUES = 2**22
_MOST_LEVELS = 50
# Heavy points all but switch off the penalty, whose own setting scikit-learn 1.10 has renamed.
_WEIGHT = 1e4


class Surrogate:
    """A logistic regression on the latest points."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._points, self._flips = [np.zeros((0, grid.dim))], [np.zeros(0, dtype=np.bool_)]

    def add(self, points: Floats, flips: Booleans) -> None:
        self._points.append(points)
        self._flips.append(flips)
        while sum(map(np.size, self._points[1:])) > _KEPT_VALUES:
            del self._points[0], self._flips[0]

    def margins(self, profile: Profile) -> Floats | None:
        """The fitted margins of a profile's points, unless all near its base have one label."""
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import LogisticRegression

        points, flips = np.vstack(self._points), np.concatenate(self._flips)
        apart = self._grid._replace(source=profile.base).distances(points)
        near = np.flatnonzero(apart < 1.5 * profile.radius)[-100 * self._grid.dim - 500 :]
        if len(np.unique(flips[near])) < 2:
            return None
        # A rough fit will do: every point that it suggests is put to the model.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            line, weights = LogisticRegression(max_iter=50), np.full(len(near), _WEIGHT)
            line.fit(self._encode(points[near], profile), flips[near], sample_weight=weights)
        return np.asarray(line.decision_function(self._encode(profile.points(), profile)))

    def _encode(self, points: Floats, profile: Profile) -> Floats:
        """Offsets from the base, and a column of 0 and 1 for each level that the base lacks."""
        grid, base = self._grid, profile.base
        parts = [((points - base) / (grid.scale * profile.radius))[:, ~grid.has_levels]]
        for feature in np.flatnonzero(grid.has_levels):
            levels = np.arange(min(grid.high[feature] + 1, _MOST_LEVELS))
            parts.append(points[:, [feature]] == levels[levels != base[feature]])
        return np.hstack(parts, dtype=np.float64)
