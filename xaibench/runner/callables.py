"""Fingerprints and pickles of live callables: lambdas, closures, partials, notebook functions."""

import functools
import hashlib
import inspect
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from xaibench.runner.sources import is_on_path

_LIBRARY_FOLDERS = (
    sysconfig.get_path("stdlib"),
    *site.getsitepackages(),
    site.getusersitepackages(),
)


def pickle_callable(function: Callable[..., Any]) -> bytes:
    """Pickle a callable with the code of the user's loose files, which a worker may not have."""
    registered = cloudpickle.list_registry_pickle_by_value()
    loose = [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType) and name not in registered and _is_loose(name, module)
    ]
    for module in loose:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(function))
    except Exception:
        pass  # Its file holds something like a lock, so the worker has to import that file.
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)
    return bytes(cloudpickle.dumps(function))


def _is_loose(name: str, module: object) -> bool:
    """Whether a module is the user's, and in no package that a worker can import."""
    file = _file_of(module)
    if not file.endswith(".py") or _is_library(name) or vars(module).get("__name__") != name:
        return False
    return not (vars(module).get("__package__") and is_on_path(name.partition(".")[0]))


def _file_of(module: object) -> str:
    # An ordinary attribute lookup would make a lazy module load itself.
    return str(inspect.getattr_static(module, "__file__", None) or "")


def _is_library(name: str | None) -> bool:
    top_level = (name or "").partition(".")[0]
    if top_level == "__main__":
        return False
    installed = _file_of(sys.modules.get(name or "")).startswith(_LIBRARY_FOLDERS)
    return installed or top_level == "xaibench" or top_level in sys.stdlib_module_names


def fingerprint(function: Callable[..., Any]) -> str:
    """A hash of a callable's code and of the values that it reads, the same in every process.

    A pickle will not do: it holds file names, line numbers and ids that change with each process.
    """
    digest = hashlib.sha256()
    # Holding on to what was seen keeps its id from being used again.
    seen: dict[int, tuple[int, object]] = {}
    waiting: list[object] = [function]
    while waiting:
        value = waiting.pop()
        if isinstance(value, bytes):
            digest.update(value)
        elif value is None or isinstance(value, str | int | float | complex):
            digest.update(ascii(value).encode())
        elif id(value) in seen and not isinstance(value, tuple | frozenset):
            digest.update(b"seen %d" % seen[id(value)][0])
        else:
            if not isinstance(value, tuple | frozenset):
                seen[id(value)] = len(seen), value
            parts = list(_parts(value))
            digest.update(f"{type(value).__name__} of {len(parts)}".encode())
            waiting += parts
    return digest.hexdigest()


def _parts(value: Any) -> Iterator[object]:
    """What a value's behaviour depends on."""
    if isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        yield from (_contents(cell) for cell in value.__closure__ or ())
        if not _is_library(value.__module__):
            names = sorted(_names(value.__code__) & value.__globals__.keys())
            yield from (value.__globals__[name] for name in names)
    elif isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, ModuleType):
        file = Path(_file_of(value))
        own = not _is_library(value.__name__) and file.is_file()
        yield file.read_bytes() if own else value.__name__
    elif isinstance(value, type):
        yield value.__qualname__
        if not _is_library(value.__module__):
            yield value.__bases__
            # Pickling adds __slotnames__ to a class, and Python 3.13 records its line.
            ignored = "__module__", "__slotnames__", "__firstlineno__"
            yield from (member for name, member in vars(value).items() if name not in ignored)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (value.shape, str(value.dtype), value.tobytes())
    elif isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, set | frozenset):
        yield from sorted(value, key=repr)
    elif isinstance(value, list | tuple):
        yield from value
    elif isinstance(value, property):
        yield value.fget
    elif isinstance(value, functools.cached_property):
        yield value.func
    elif inspect.getattr_static(value, "__wrapped__", None):
        yield value.__wrapped__  # Numba and functools wrappers, static and class methods.
    else:
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            return  # Locks and open files have no value to hash.
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _names(code: CodeType) -> set[str]:
    nested = (_names(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return set(code.co_names).union(*nested)
