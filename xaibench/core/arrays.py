"""Array types, and the one place where rows from a caller are checked."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from xaibench.core.errors import InputError

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Booleans: TypeAlias = NDArray[np.bool_]
Clusters: TypeAlias = NDArray[np.int8]

NOT_FINITE = "A query holds NaN, infinity or a number too large to measure: pass finite numbers."


def as_floats(values: ArrayLike, what: str, error: type[InputError] = InputError) -> Floats:
    try:
        return np.asarray(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as cause:
        raise error(f"{what} must be a rectangular array of real numbers ({cause}).") from None


def as_rows(
    values: ArrayLike, dim: int, what: str = "A query", error: type[InputError] = InputError
) -> Floats:
    """Return the values as a C-ordered float64 matrix. A vector counts as one row."""
    rows = as_floats(values, what, error)
    if not rows.flags.writeable:
        rows = rows.copy()  # Numba would compile every kernel a second time for a read-only array.
    if rows.ndim == 2 and rows.shape[1] == dim:
        return rows
    if rows.shape in ((dim,), (0,)):
        return rows.reshape(-1, dim)
    raise error(f"{what} must have shape (n, {dim}), or ({dim},) for one row, not {rows.shape}.")


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A copy that cannot be changed in place."""
    copy = array.copy()
    copy.flags.writeable = False
    return copy
