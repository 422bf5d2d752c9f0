"""A user's table as a space of movable features, and the way back to rows of that table."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_integer_dtype

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError
from xaibench.core.limits import BACKGROUND_ROWS

Bounds: TypeAlias = Literal["data"] | Mapping[Any, tuple[float | None, float | None]] | None


class Columns:
    """Which columns of ``x`` may move, in what units and how far.

    Attributes:
        row: ``x`` as a one-row frame with the columns and dtypes of ``data``.
        movable: The names of the columns that may move. The arrays have one entry for each.
        fixed: Why each other column is held fixed.
        bounds: The least and the greatest value of each movable column, as two rows.
    """

    def __init__(self, x: Any, data: Any, frozen: Iterable[Hashable], bounds: Bounds) -> None:
        self.given_as_array = not isinstance(data, pd.DataFrame) and not _is_labelled(x)
        self._data = table = _as_table(data, x)
        self.row = _as_row(x, table)
        held = [frozen] if isinstance(frozen, str) else list(frozen)
        _check_names("frozen", held, table)
        reasons = {name: _why_fixed(table[name], self.row[name], name in held) for name in table}
        self.fixed = {name: reason for name, reason in reasons.items() if reason}
        self.movable = [name for name in table if name not in self.fixed]
        if not self.movable:
            listed = ", ".join(f"{name} ({reason})" for name, reason in self.fixed.items())
            raise InputError(f"No column may move, so there is nothing to explain: {listed}.")

        values = self.values_of(table)
        self.source: Floats = self.values_of(self.row)[0]
        self.scale: Floats = np.nanstd(values, axis=0)
        self.whole = np.array([is_integer_dtype(table[name]) for name in self.movable])
        self.bounds = self._bounds(bounds, values)

    def values_of(self, rows: pd.DataFrame) -> Floats:
        """The movable columns as numbers, with NaN for anything that is not finite."""
        values = rows[self.movable].to_numpy(dtype=np.float64, na_value=np.nan)
        return np.where(np.isfinite(values), values, np.nan)

    def background(self) -> Floats:
        """Evenly spaced rows of the data, with the source's values in their gaps."""
        values = self.values_of(self._data.iloc[:: 1 + len(self._data) // BACKGROUND_ROWS])
        return np.where(np.isnan(values), self.source, values)

    def frame(self, values: Floats) -> pd.DataFrame:
        """Whole rows in the data's dtypes: ``x`` with these values in its movable columns."""
        rounded = np.where(self.whole, np.rint(values), values)
        if len(self.movable) == self.row.shape[1] and (self.row.dtypes == np.float64).all():
            # One block is many times quicker to build, and for the model to read.
            return pd.DataFrame(rounded, columns=self.row.columns)
        repeats = np.zeros(len(values), dtype=np.intp)
        columns = {name: self.row[name].array.take(repeats) for name in self.fixed}
        for name, column in zip(self.movable, rounded.T, strict=True):
            columns[name] = pd.array(column, dtype=self.row[name].dtype)
        series = {name: pd.Series(columns[name], dtype=self.row[name].dtype) for name in self.row}
        return pd.DataFrame(series, columns=self.row.columns)

    def _bounds(self, bounds: Bounds, values: Floats) -> Floats:
        limits = np.array([[-np.inf], [np.inf]]).repeat(len(self.movable), axis=1)
        if isinstance(bounds, Mapping):
            _check_names("bounds", bounds, self._data)
            for place, name in enumerate(self.movable):
                if name in bounds:
                    limits[:, place] = _interval(name, bounds[name], self.source[place])
        elif isinstance(bounds, str) and bounds == "data":
            limits[0] = np.minimum(np.nanmin(values, axis=0), self.source)
            limits[1] = np.maximum(np.nanmax(values, axis=0), self.source)
        elif bounds is not None:
            raise InputError(
                f'bounds must be "data", None or {{column: (low, high)}}, not {bounds!r}.'
            )
        # Rounding must not carry an integer past its bound, or past what its dtype can hold.
        for place in np.flatnonzero(self.whole).tolist():
            dtype: Any = self.row[self.movable[place]].dtype
            holds = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            low, high = np.ceil(limits[0, place]), np.floor(limits[1, place])
            limits[:, place] = max(low, holds.min), min(high, holds.max)
        return limits


def _is_labelled(x: Any) -> bool:
    return isinstance(x, pd.Series | pd.DataFrame | Mapping)


def _as_table(data: Any, x: Any) -> pd.DataFrame:
    if np.ndim(data) != 2 or not len(data):
        raise InputError(f"data must be a table with at least one row, not shape {np.shape(data)}.")
    if isinstance(data, pd.DataFrame):
        if not data.columns.is_unique:
            repeated = data.columns[data.columns.duplicated()].unique().tolist()
            raise InputError(f"Columns are matched by name, but data repeats {repeated}.")
        return data
    table = pd.DataFrame(data).infer_objects()
    if _is_labelled(x) and len(names := list(x.keys())) == table.shape[1]:
        table.columns = pd.Index(names)
    return table


def _as_row(x: Any, table: pd.DataFrame) -> pd.DataFrame:
    if _is_labelled(x):
        row = x if isinstance(x, pd.DataFrame) else pd.DataFrame([dict(x)])
        missing = [name for name in table if name not in row]
        extra = [name for name in row if name not in table]
        if missing or extra or not row.columns.is_unique:
            raise InputError(
                f"x and data must have the same columns, once each: x lacks {missing} and has "
                f"{extra} besides."
            )
    else:
        cells = np.atleast_2d(np.asarray(x, dtype=object))
        if cells.shape[1:] != table.shape[1:]:
            raise InputError(
                f"x must have one value for each of data's {table.shape[1]} columns, not shape "
                f"{np.shape(x)}."
            )
        row = pd.DataFrame(cells, columns=table.columns)
    if len(row) != 1:
        raise InputError(f"x must be one row, not {len(row)}.")
    cast = {name: _cast(row[name].reset_index(drop=True), table[name]) for name in table}
    return pd.DataFrame(cast, columns=table.columns)


def _cast(cell: "pd.Series[Any]", column: "pd.Series[Any]") -> "pd.Series[Any]":
    """The cell in its column's dtype, unless that would change its value."""
    value = cell.iloc[0]
    if pd.isna(value) and isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pd.Series([np.nan], dtype=column.dtype if column.dtype.kind == "f" else np.float64)
    problem = f"x holds {value} in column {column.name!r}, which is {column.dtype} in data."
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    if is_category and pd.notna(value) and value not in column.cat.categories:
        raise InputError(f"{problem} Add that category to data.")
    try:
        cast = cell.astype(column.dtype)
    except (TypeError, ValueError, OverflowError):
        raise InputError(problem) from None
    exact = is_integer_dtype(column) or is_bool_dtype(column)
    if exact and pd.notna(value) and cast.iloc[0] != value:
        raise InputError(f"{problem} Convert the column to float if it may take such values.")
    return cast


def _why_fixed(column: "pd.Series[Any]", cell: "pd.Series[Any]", frozen: bool) -> str | None:
    if frozen:
        return "frozen"
    if is_bool_dtype(column):
        return "boolean"
    if not (is_integer_dtype(column) or is_float_dtype(column)):
        return "not numeric"
    if not np.isfinite(cell.to_numpy(dtype=np.float64, na_value=np.nan)[0]):
        return "missing in x"
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    known = values[np.isfinite(values)]
    return "constant" if not len(known) or known.min() == known.max() else None


def _check_names(option: str, names: Iterable[Hashable], table: pd.DataFrame) -> None:
    if unknown := [name for name in names if name not in table]:
        raise InputError(f"{option} names {unknown}, but the columns are {list(table)}.")


def _interval(name: Hashable, pair: Any, value: float) -> tuple[float, float]:
    try:
        low, high = pair
        low, high = float(-np.inf if low is None else low), float(np.inf if high is None else high)
    except (TypeError, ValueError):
        raise InputError(f"The bounds of {name!r} must be (low, high), not {pair!r}.") from None
    if not low <= value <= high:
        raise InputError(f"x has {value:g} in {name!r}, outside its bounds ({low:g}, {high:g}).")
    return low, high
