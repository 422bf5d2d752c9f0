"""A user's table as a pandas frame, and the way back to the kind of table that it was."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_integer_dtype
from scipy import sparse

from xaibench.core.errors import InputError
from xaibench.core.limits import MAX_VALUES


class Table:
    """Reads a data frame of any library that narwhals knows, an array, or a sparse matrix.

    Args:
        data: The table.
        x: A row of it. If ``data`` has no names for its columns, it takes those of ``x``.

    Attributes:
        frame: The table in pandas. Columns without names are numbered from 0.
        named: Whether the user named the columns.
        as_given: Turns rows like those of ``frame`` into the kind of table that the user gave.
    """

    def __init__(self, data: Any, x: Any = None) -> None:
        self.as_given: Callable[[pd.DataFrame], Any] = lambda rows: rows
        self.named = True
        if isinstance(data, pd.DataFrame):
            self.frame = _without_sparse_columns(data)
        elif (other := _other_frame(data)) is not None:
            self.frame = _to_pandas(other)
            self.as_given = functools.partial(_from_pandas, other.schema, other.implementation)
        else:
            self.frame = _numbered(data)
            names = list(labelled.keys()) if (labelled := _labelled(x)) is not None else []
            self.named = len(names) == self.frame.shape[1]
            if self.named:
                self.frame.columns = pd.Index(names)
            if sparse.issparse(data):
                # To XGBoost an absent value is missing, not 0, so sparse rows must stay sparse.
                compressed = type(data[:0] if data.format == "csr" else data.tocsr())
                self.as_given = lambda rows: compressed(rows.to_numpy())
            elif not self.named:
                self.as_given = lambda rows: rows.to_numpy(copy=True)
        if not self.frame.size:
            raise InputError(_not_a_table(self.frame.shape))
        if not self.frame.columns.is_unique:
            repeated = self.frame.columns[self.frame.columns.duplicated()].unique().tolist()
            raise InputError(f"Columns are matched by name, but data repeats {repeated}.")

    def make_fractional(self, names: Iterable[Any]) -> None:
        """Let these columns hold fractions, if they have a dtype that cannot."""
        dtypes = self.frame.dtypes
        narrow = [name for name in names if name in dtypes and dtypes[name].kind in "biu"]
        if narrow:
            self.frame = self.frame.astype(dict.fromkeys(narrow, np.float64))

    def row(self, x: Any) -> pd.DataFrame:
        """``x`` as a one-row frame with the table's columns and dtypes."""
        columns, labelled = self.frame.columns, _labelled(x)
        if labelled is None:
            cells = np.atleast_2d(np.asarray(x.toarray() if sparse.issparse(x) else x, object))
            if cells.shape[1:] != columns.shape:
                raise InputError(
                    f"x must have one value for each of data's {len(columns)} columns, not shape "
                    f"{np.shape(x)}."
                )
        else:
            names = pd.Index(list(labelled.keys()))
            missing, extra = (
                a.difference(b).tolist() for a, b in [(columns, names), (names, columns)]
            )
            if missing or extra or not names.is_unique:
                raise InputError(
                    f"x and data must have the same columns, once each: x lacks {missing} and has "
                    f"{extra} besides."
                )
            cells = np.atleast_2d(labelled.to_numpy(dtype=object))[:, names.get_indexer(columns)]
        if len(cells) != 1:
            raise InputError(f"x must be one row, not {len(cells)}.")
        cast = map(_cast, cells[0], columns, self.frame.dtypes)
        return frame_of(list(cast), columns)


def frame_of(arrays: list[Any], columns: "pd.Index[Any]") -> pd.DataFrame:
    """A frame with these arrays as its columns, each in the dtype that it has."""
    # pandas would read an array of objects as strings or dates if it could.
    kept = (pd.Series(array, dtype=object) if array.dtype == object else array for array in arrays)
    frame = pd.DataFrame(dict(enumerate(kept)))
    frame.columns = columns
    return frame


def _not_a_table(shape: tuple[int, ...]) -> str:
    return f"data must be a table with at least one row, not shape {shape}."


def _without_sparse_columns(data: pd.DataFrame) -> pd.DataFrame:
    dense = {
        name: dtype.subtype
        for name, dtype in data.dtypes.items()
        if isinstance(dtype, pd.SparseDtype)
    }
    return data.astype(dense) if dense else data


def _numbered(data: Any) -> pd.DataFrame:
    if np.ndim(data) != 2:
        raise InputError(_not_a_table(np.shape(data)))
    if sparse.issparse(data):
        rows, columns = data.shape
        if rows * columns > MAX_VALUES:
            raise InputError(
                f"data has {rows:,} × {columns:,} values, zeros included, and the limit is "
                f"{MAX_VALUES:,}: pass at most {MAX_VALUES // columns:,} of its rows."
            )
        data = data.toarray()
    # Nested lists may mix numbers and text, which one array would not keep apart.
    rows = data if isinstance(data, list | tuple) else np.asarray(data)
    return pd.DataFrame(rows, copy=False).infer_objects()


def _labelled(x: Any) -> "pd.DataFrame | pd.Series[Any] | None":
    """The row in pandas, if it names its columns."""
    if isinstance(x, pd.DataFrame | pd.Series):
        return x
    if isinstance(x, Mapping):
        return pd.Series(dict(x), dtype=object)
    return None if (other := _other_frame(x)) is None else _to_pandas(other)


def _other_frame(data: Any) -> "nw.DataFrame[Any] | None":
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return frame.collect()
    return frame if isinstance(frame, nw.DataFrame) else None


def _to_pandas(frame: "nw.DataFrame[Any]") -> pd.DataFrame:
    """Column by column, since a whole frame's conversion needs pyarrow and loses nullable types."""

    def convert(column: "nw.Series[Any]") -> Any:
        dtype = column.dtype
        if isinstance(dtype, nw.Enum):
            return pd.Categorical(column.to_list(), categories=dtype.categories)
        if column.null_count() and (dtype.is_integer() or dtype == nw.Boolean):
            return pd.array(column.to_list(), dtype="Int64" if dtype.is_integer() else "boolean")
        if dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean:
            return column.to_numpy()
        return pd.Series(column.to_list(), dtype="category" if dtype == nw.Categorical else object)

    return frame_of([convert(column) for column in frame.iter_columns()], pd.Index(frame.columns))


def _from_pandas(schema: nw.Schema, backend: Any, rows: pd.DataFrame) -> Any:
    def convert(name: str, column: "pd.Series[Any]") -> "nw.Series[Any]":
        dtype, values = schema[name], column.to_numpy()
        if dtype.is_integer() and column.dtype.kind == "f":
            dtype = nw.Float64()
        if values.dtype.kind not in "biuf" or column.hasnans:
            values = column.astype(object).where(column.notna(), None).tolist()  # type: ignore[assignment]
        return nw.new_series(name, values, dtype, backend=backend)

    columns = {str(name): convert(str(name), column).to_native() for name, column in rows.items()}
    return nw.from_dict(columns, backend=backend).to_native()


def _cast(value: Any, name: Any, dtype: Any) -> Any:
    """The value as an array of its column's dtype, unless that would change it."""
    missing = pd.isna(value) is True
    is_number = isinstance(dtype, np.dtype) and dtype.kind in "biuf"
    if missing and is_number:
        return np.array([np.nan], dtype=dtype if dtype.kind == "f" else np.float64)
    problem = f"x holds {value} in column {name!r}, which is {dtype} in data."
    if isinstance(dtype, pd.CategoricalDtype) and not missing and value not in dtype.categories:
        raise InputError(f"{problem} Add that category to data.")
    try:
        cast = np.array([value], dtype=dtype) if is_number else pd.Series([value], dtype=dtype)
    except (TypeError, ValueError, OverflowError):
        raise InputError(problem) from None
    if (is_integer_dtype(dtype) or is_bool_dtype(dtype)) and not missing and cast[0] != value:
        raise InputError(f"{problem} Convert the column to float if it may take such values.")
    return cast
