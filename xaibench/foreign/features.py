"""What each column of a table holds, told from its values."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError, check_choice
from xaibench.foreign.one_hot import find_groups, shared_prefix

FeatureKind: TypeAlias = Literal[
    "continuous", "whole", "yes/no", "category", "one-hot", "constant", "not numeric"
]
# Past this, a float no longer holds every whole number.
LARGEST_EXACT = 2.0**53
_CHOSEN_KINDS = get_args(FeatureKind)[:5]
_NUMBERS = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
# In fewer rows, a column may have just two values by chance.
_ROWS_TO_TRUST = 10
# Past this many values, a column in which most rows differ holds free text or identifiers.
_FEW_LEVELS = 20


@dataclass(frozen=True)
class Feature:
    """One thing that a row says. That is a column, or all the columns of a one-hot group.

    Attributes:
        name: The column's name, or what the names of a group start with, which may be nothing.
        kind: ``"yes/no"`` is any column of two numbers. ``"not numeric"`` is free text, dates and
            the like.
        columns: The names of its columns.
    """

    name: Hashable
    kind: FeatureKind
    columns: tuple[Hashable, ...]


def find_features(frame: pd.DataFrame, kinds: Mapping[Any, str] | None = None) -> list[Feature]:
    """The table's features, in the order of their first columns.

    ``kinds`` overrules the guess for a column, or declares a tuple of columns ``"one-hot"``.
    """
    chosen = _chosen(frame, kinds or {})
    taken = {name for feature in chosen for name in feature.columns}
    guessed = {name: _guess(column) for name, column in frame.items() if name not in taken}
    flags = [name for name, kind in guessed.items() if kind == "yes/no"]
    is_on = np.zeros((len(flags), len(frame)), dtype=np.bool_)
    for place, name in enumerate(flags):
        values = as_numbers(frame[name])
        is_on[place] = values == np.nanmax(values)
    groups = [tuple(flags[place] for place in group) for group in find_groups(is_on, flags)]
    grouped = {name for group in groups for name in group}
    features = [
        *chosen,
        *(Feature(shared_prefix(group), "one-hot", group) for group in groups),
        *(Feature(name, kind, (name,)) for name, kind in guessed.items() if name not in grouped),
    ]
    places: dict[Hashable, int] = {name: place for place, name in enumerate(frame.columns)}
    return sorted(features, key=lambda feature: places[feature.columns[0]])


def as_numbers(column: "pd.Series[Any]") -> Floats:
    """A numeric column's values, with NaN for any that is missing or infinite."""
    values = column.to_numpy(dtype=np.float64, na_value=np.nan)
    return values if (finite := np.isfinite(values)).all() else np.where(finite, values, np.nan)


def is_numeric(column: "pd.Series[Any]") -> bool:
    """Whether the column holds numbers or booleans, whatever its dtype."""
    return column.dtype.kind in "biuf" or infer_dtype(column, skipna=True) in _NUMBERS


def _guess(column: "pd.Series[Any]") -> FeatureKind:
    if not is_numeric(column):
        declared = isinstance(column.dtype, pd.CategoricalDtype)
        if not declared and infer_dtype(column, skipna=True) not in ("string", "mixed-integer"):
            return "not numeric"
        levels = column.nunique()
        if not declared and levels > max(_FEW_LEVELS, column.count() / 2):
            return "not numeric"
        return "category" if levels > 1 else "constant"
    values = as_numbers(column)
    values = values[~np.isnan(values)]
    if not len(values) or (low := values.min()) == (high := values.max()):
        return "constant"
    trusted = (low, high) == (0, 1) or (len(values) >= _ROWS_TO_TRUST and high < LARGEST_EXACT)
    if trusted and ((values == low) | (values == high)).all():
        return "yes/no"
    return "whole" if (values == np.rint(values)).all() else "continuous"


def _chosen(frame: pd.DataFrame, kinds: Mapping[Any, Any]) -> list[Feature]:
    if not isinstance(kinds, Mapping):
        raise InputError(f'kinds must be like {{column: "category"}}, not {kinds!r}.')
    features, seen = [], set()
    columns = dict(frame.items()) if kinds else {}
    for key, kind in kinds.items():
        check_choice("kind", kind, _CHOSEN_KINDS)
        names = key if isinstance(key, tuple) and key not in frame.columns else (key,)
        for name in names:
            if name not in frame.columns:
                raise InputError(f"kinds names {name!r}, but the columns are {list(frame)}.")
            if name in seen:
                raise InputError(f"kinds names {name!r} twice.")
            if kind != "category" and not is_numeric(columns[name]):
                raise InputError(f"{name!r} cannot be {kind}, since it does not hold numbers.")
            if kind in ("yes/no", "one-hot") and (count := columns[name].nunique()) > 2:
                raise InputError(f"{name!r} cannot be {kind}, since it has {count} values.")
            seen.add(name)
        if kind != "one-hot":
            features += [Feature(name, kind, (name,)) for name in names]
        elif len(names) > 1:
            features.append(Feature(shared_prefix(names), kind, names))
        else:
            raise InputError(
                'Name a one-hot group by a tuple of its columns: {("a", "b"): "one-hot"}.'
            )
    return features
