"""A user's table as a grid of points, and the way back to whole rows of that table."""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from xaibench.core.arrays import Booleans, Clusters, Floats
from xaibench.core.errors import InputError
from xaibench.explanation.bounds import Bounds, check_bounds, interval
from xaibench.explanation.grid import Grid
from xaibench.foreign.features import LARGEST_EXACT, Feature, as_numbers, find_features, is_numeric
from xaibench.foreign.table import Table, frame_of

# With no bound, a quantity is tried up to this many times √d standard deviations away.
_REACH = 4


@dataclass
class _Movable:
    """A feature's entries in the grid.

    Attributes:
        data: Its value or level in each row of the data, or NaN where no point has that.
        levels: For each of its columns, the cell at each level. A quantity has none.
    """

    data: Floats
    source: float = 0.0
    scale: float = 1.0
    low: float = 0.0
    high: float = 0.0
    level_cost: float = 0.0
    whole: bool = True
    single: bool = False
    dropped: float = 0.0
    levels: list[Any] = field(default_factory=list)


class Columns:
    """Which features of ``x`` may change, and to what.

    Attributes:
        row: ``x`` as a one-row frame with the columns and dtypes of the data.
        features: All the table's features.
        movable: Those that may change, in the order of the grid.
        fixed: Why each other feature is held fixed.
        data: The data as points, with NaN where a value is missing or a level is not allowed.
    """

    def __init__(
        self,
        table: Table,
        x: Any,
        fitted_order: list[int],
        *,
        kinds: Mapping[Any, str] | None,
        frozen: Iterable[Hashable],
        bounds: Bounds,
        category_cost: float,
    ) -> None:
        if isinstance(kinds, Mapping):
            table.make_fractional(name for name, kind in kinds.items() if kind == "continuous")
        self.row = table.row(x)
        self._columns, self._cells = dict(table.frame.items()), dict(self.row.items())
        self._bounds, self._bounded = check_bounds(bounds), bounds is not None
        self._frozen = [frozen] if isinstance(frozen, str | Integral) else list(frozen)
        self._category_cost = category_cost
        self.features = self._find_features(table.frame, kinds)
        groups = [feature.name for feature in self.features if feature.name != ""]
        self._check_names("frozen", self._frozen, groups)
        self._check_names("bounds", self._bounds, [])

        self.movable: list[Feature] = []
        self.fixed: dict[Hashable, str] = {}
        self._parts: list[_Movable] = []
        # In the model's order, so that the answers do not depend on the table's.
        places = dict(zip(self._cells, np.argsort(fitted_order), strict=True))
        for feature in sorted(self.features, key=lambda f: min(places[name] for name in f.columns)):
            part = self._read(feature)
            if isinstance(part, str):
                self.fixed |= dict.fromkeys(feature.columns, part)
            else:
                self.movable.append(feature)
                self._parts.append(part)
        if not self.movable:
            listed = ", ".join(f"{name} ({reason})" for name, reason in self.fixed.items())
            raise InputError(f"No column may move, so there is nothing to explain: {listed}.")
        self.data: Floats = np.array([part.data for part in self._parts]).T
        self.grid = self._make_grid()
        self._dtypes = dict(self.row.dtypes.items())

    def frame(self, points: Floats) -> pd.DataFrame:
        """Whole rows in the data's dtypes: ``x``, changed to each point."""
        dtype, *others = set(self._dtypes.values())
        one_block = not others and isinstance(dtype, np.dtype) and dtype.kind in "biuf"
        cells = {}
        for feature, part, values in zip(self.movable, self._parts, points.T, strict=True):
            if part.levels:
                codes = values.astype(np.intp)
                for name, levels in zip(feature.columns, part.levels, strict=True):
                    cells[name] = levels.take(codes)
            elif isinstance(own := self._dtypes[feature.name], np.dtype):
                cells[feature.name] = values.astype(own, copy=False)
            else:
                cells[feature.name] = pd.array(values, dtype=own)
        repeats = np.zeros(len(points), dtype=np.intp)
        cells |= {name: _array(self._cells[name]).take(repeats) for name in self.fixed}
        arrays = [cells[name] for name in self._dtypes]
        if one_block:
            # It is many times quicker to build, and for the model to read.
            return pd.DataFrame(np.array(arrays).T, columns=self.row.columns, copy=False)
        return frame_of(arrays, self.row.columns)

    def clusters(self, points: Floats) -> Clusters:
        """Whether each point raises or lowers each column. A changed category counts as raised."""
        signs = np.zeros((len(points), len(self._dtypes)), dtype=np.int8)
        places = {name: place for place, name in enumerate(self._dtypes)}
        for feature, part, values in zip(self.movable, self._parts, points.T, strict=True):
            if feature.kind == "category" or not part.levels:
                signs[:, places[feature.name]] = np.sign(values - part.source)
                continue
            for name, levels in zip(feature.columns, part.levels, strict=True):
                numbers = np.asarray(levels, dtype=np.float64)
                signs[:, places[name]] = np.sign(numbers[values.astype(np.intp)] - numbers[0])
        return signs

    def matches_fixed(self) -> Booleans:
        """Whether each row of the data agrees with ``x`` in every column that is held fixed."""
        matches = np.ones(len(self.data), dtype=np.bool_)
        # Free text and dates are passed over, which can only let in more rows.
        comparable = (feature for feature in self.features if feature.kind != "not numeric")
        for name in (name for f in comparable for name in f.columns if name in self.fixed):
            column, cell = self._columns[name], self._cells[name].iloc[0]
            same = column.isna() if pd.isna(cell) else column == cell
            matches &= same.to_numpy(dtype=np.bool_, na_value=False)
        return matches

    def _find_features(self, data: pd.DataFrame, kinds: Mapping[Any, str] | None) -> list[Feature]:
        features = find_features(data, kinds)
        constant = [feature.name for feature in features if feature.kind == "constant"]
        # x may have a level that the data lack, whose one-hot column is then constant in them.
        if any(not self._cells[name].isin(self._columns[name][:1]).all() for name in constant):
            return find_features(pd.concat([data, self.row]), kinds)
        return features

    def _check_names(self, option: str, names: Iterable[Hashable], groups: list[Hashable]) -> None:
        if unknown := [name for name in names if name not in self._columns and name not in groups]:
            raise InputError(f"{option} names {unknown}, but the columns are {list(self.row)}.")

    def _read(self, feature: Feature) -> _Movable | str:
        """The feature's entries in the grid, or why it is held fixed."""
        if feature.name in self._frozen or set(feature.columns) <= set(self._frozen):
            return "frozen"
        if feature.kind in ("constant", "not numeric"):
            return feature.kind
        if any(pd.isna(self._cells[name].array[0]) for name in feature.columns):
            return "missing in x"
        if feature.kind in ("continuous", "whole"):
            return self._quantity(feature.name, whole=feature.kind == "whole")
        return self._levels(feature)

    def _quantity(self, name: Hashable, whole: bool) -> _Movable | str:
        values, cell = as_numbers(self._columns[name]), self._cells[name]
        source, known = float(cell.array[0]), values[~np.isnan(values)]
        if not math.isfinite(source):
            return "missing in x"
        if not len(known) or (least := known.min()) == (most := known.max()):
            return "constant"
        low, high = (min(least, source), max(most, source)) if self._bounded else (-np.inf, np.inf)
        if name in self._bounds:
            low, high = interval(name, self._bounds[name], source, (low, high))
        dtype: Any = getattr(cell.dtype, "numpy_dtype", cell.dtype)
        if dtype.kind in "iu":
            if abs(source) > LARGEST_EXACT:
                return "too large"
            low, high = max(low, np.iinfo(dtype).min), min(high, np.iinfo(dtype).max)
        # An open side ends well past the data, so that every row of the data is a point.
        scale = float(known.std())
        reach = _REACH * math.sqrt(len(self.features)) * scale
        low, high = max(low, min(least, source - reach)), min(high, max(most, source + reach))
        return _Movable(values, source, scale, low, high, 0.0, whole, dtype == np.float32)

    def _levels(self, feature: Feature) -> _Movable | str:
        """Number the combinations of the feature's columns that occur, with that of x first."""
        stacked = [_stack(self._cells[name], self._columns[name]) for name in feature.columns]
        codes = pd.factorize(stacked[0])[0]
        for column in stacked[1:]:
            own, distinct = pd.factorize(column)
            both = np.where((codes < 0) | (own < 0), np.nan, codes * len(distinct) + own)
            codes = pd.factorize(both)[0]
        # Codes count up in the order of their first rows.
        firsts = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
        levels = [column.take(firsts) for column in stacked]
        allowed = np.ones(len(firsts), dtype=np.bool_)
        for name, cells in zip(feature.columns, levels, strict=True):
            allowed &= self._allowed(name, cells)
        if allowed.sum() < 2:
            return "constant" if len(firsts) < 2 else "bounds"
        cost = self._category_cost
        if feature.kind == "yes/no":
            # Like any other number, it moves by so many standard deviations.
            spread = np.nanstd(as_numbers(self._columns[feature.name]))
            if not spread:
                return "constant"
            cost = float(np.abs(np.asarray(levels[0], float) - float(levels[0][0])).max() / spread)
        levels = [cells[allowed] for cells in levels]
        renumbered = np.append(np.where(allowed, np.cumsum(allowed) - 1, np.nan), np.nan)
        return _Movable(
            renumbered[codes[1:]],
            high=float(allowed.sum() - 1),
            level_cost=cost,
            dropped=_dropped_level(levels) if feature.kind == "one-hot" else 0.0,
            levels=levels,
        )

    def _allowed(self, name: Hashable, cells: Any) -> Booleans:
        """Which of a column's cells keep to what the user said. That of x is the first."""
        if name in self._frozen:
            return np.asarray(cells == cells[0], dtype=np.bool_)
        if name not in self._bounds:
            return np.ones(len(cells), dtype=np.bool_)
        if getattr(cells.dtype, "ordered", False) and isinstance(self._bounds[name], str):
            values = cells.codes
        elif is_numeric(pd.Series(np.asarray(cells))):
            values = np.asarray(cells, dtype=np.float64)
        else:
            raise InputError(f"{name!r} is a category, which has no bounds. It can be frozen.")
        low, high = interval(name, self._bounds[name], values[0], (-np.inf, np.inf))
        return np.asarray((low <= values) & (values <= high))

    def _make_grid(self) -> Grid:
        return Grid(*(np.array([getattr(p, name) for p in self._parts]) for name in Grid._fields))


def _dropped_level(levels: list[Any]) -> float:
    cells = np.array([np.asarray(column, dtype=np.float64) for column in levels])
    return float((cells == cells.min(axis=1, keepdims=True)).all(axis=0).argmax())


def _array(column: "pd.Series[Any]") -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _stack(cell: "pd.Series[Any]", column: "pd.Series[Any]") -> Any:
    return _array(pd.concat([cell, column], ignore_index=True))
