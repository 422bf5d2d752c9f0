"""How every Numba kernel in the package is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums vectorise only if they may be reordered. Full fastmath would also lose track of NaN.
_OPTIONS: dict[str, Any] = {"fastmath": {"reassoc", "nsz"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile a function on first use, and keep the machine code on disk between runs."""
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        # Compiled code divides by zero and makes NaN without a warning, and kernels rely on that.
        return np.errstate(all="ignore")(function)
    try:
        return cast(Function, numba.njit(function, cache=True, **_OPTIONS))
    except RuntimeError:
        # Neither the package nor the home folder is writable, so each process compiles anew.
        return cast(Function, numba.njit(function, **_OPTIONS))


def inlined(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return cast(Function, numba.njit(function, inline="always", **_OPTIONS))


def _prefetch(_typing: Any, address: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        # For reading, to be kept in every level of the cache, and data rather than code.
        options = [word(0), word(3), word(1)]
        builder.call(function, [builder.inttoptr(arguments[0], cgutils.voidptr_t), *options])

    return numba.void(address), generate


# In a kernel, this starts loading the cache line at an address. Any address is safe.
prefetch: Any = (lambda address: None) if numba.config.DISABLE_JIT else intrinsic(_prefetch)  # type: ignore[attr-defined]
