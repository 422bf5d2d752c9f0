"""How far the user lets each column go."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal, TypeAlias

import numpy as np

from xaibench.core.errors import InputError

Bound: TypeAlias = tuple[float | None, float | None] | Literal["only up", "only down"]
Bounds: TypeAlias = Literal["data"] | Mapping[Any, Bound] | None


def check_bounds(bounds: Bounds) -> Mapping[Any, Bound]:
    """The bounds that name a column."""
    if isinstance(bounds, Mapping):
        return bounds
    if bounds is None or (isinstance(bounds, str) and bounds == "data"):
        return {}
    raise InputError(f'bounds must be "data", None or {{column: (low, high)}}, not {bounds!r}.')


def interval(
    name: Hashable, bound: Any, value: float, usual: tuple[float, float]
) -> tuple[float, float]:
    """A column's least and greatest value. A side that the bound leaves open stays as usual."""
    if isinstance(bound, str):
        bound = {"only up": (value, None), "only down": (None, value)}.get(bound, [bound])
    try:
        low, high = (float(a if b is None else b) for a, b in zip(usual, bound, strict=True))
    except (TypeError, ValueError):
        raise InputError(
            f'The bounds of {name!r} must be (low, high), "only up" or "only down", not {bound!r}.'
        ) from None
    if not (low <= value <= high or np.isnan(value)):
        raise InputError(f"x has {value:g} in {name!r}, outside its bounds ({low:g}, {high:g}).")
    return low, high
