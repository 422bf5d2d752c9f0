"""How every Numba kernel in the package is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums vectorise only if they may be reordered. Full fastmath would also lose track of NaN.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "nsz"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk between runs."""
    try:
        return cast(Function, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:
        # Neither the package nor the home folder is writable, so each process compiles anew.
        return cast(Function, numba.njit(function, **_OPTIONS))


def inlined(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))
