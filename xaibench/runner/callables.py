"""Pickles and hashes of live callables: lambdas, closures, partials and notebook functions."""

import functools
import hashlib
import inspect
import io
import re
import sys
import uuid
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from xaibench.runner.loaded import file_of, is_installed
from xaibench.runner.sources import origin_on_path

# cloudpickle gives each class that it sends a random name of this form.
_RANDOM_NAME = re.compile("[0-9a-f]{32}")


def pickle_callable(function: object, pickler: type = cloudpickle.Pickler) -> bytes:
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
        pickler(file := io.BytesIO()).dump(function)
        return file.getvalue()
    except Exception:
        pass  # Its file holds something like a lock, so the worker has to import that file.
    finally:
        for module in loose:
            cloudpickle.unregister_pickle_by_value(module)
    pickler(file := io.BytesIO()).dump(function)
    return file.getvalue()


def hash_callable(function: Callable[..., Any]) -> str:
    """Two hashes, joined by ``+``: of a callable's code and settings, and of all that it carries.

    The second also changes for harmless reasons, as when a cache has filled.
    """
    code: set[str] = set()

    class Hasher(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> object:
            """Stand in for what a pickle would write differently in another process."""
            if isinstance(value, CodeType):
                code.add(text := _without_positions(value))
                return text.encode()
            if isinstance(value, FunctionType):
                # A function of the user's package is pickled by its name alone.
                if not is_installed(value.__code__.co_filename):
                    code.add(_without_positions(value.__code__))
            elif callable(value) and not isinstance(value, type):
                # So is a cached function, and Numba's are pickled with a random name.
                return inspect.getattr_static(value, "__wrapped__", None)
            if isinstance(value, dict) and "__firstlineno__" in value:
                # From Python 3.13, a class knows the line on which it starts.
                return {name: item for name, item in value.items() if name != "__firstlineno__"}
            if isinstance(value, set | frozenset):
                return ascii(sorted(map(ascii, value))).encode()
            if isinstance(value, str):
                return b"" if _RANDOM_NAME.fullmatch(value) else ascii(value).encode()
            return None

    try:
        carried = pickle_callable(function, Hasher)
    except Exception:
        carried = uuid.uuid4().bytes  # Nothing shows that it is the same as any other.
    fixed = function.keywords if isinstance(function, functools.partial) else {}
    settings = {name: v for name, v in fixed.items() if isinstance(v, str | int | float | None)}
    parts = ascii((sorted(code), sorted(settings.items()))).encode(), carried
    return "+".join(hashlib.sha256(part).hexdigest()[:32] for part in parts)


def _without_positions(value: object) -> str:
    """Code without its file's name and its line numbers."""
    if isinstance(value, CodeType):
        return ascii((value.co_code, value.co_names, *map(_without_positions, value.co_consts)))
    return ascii(sorted(map(ascii, value)) if isinstance(value, frozenset) else value)


def _is_loose(name: str, module: object) -> bool:
    """Whether a module is the user's, and in no package that a worker can import."""
    file, top_level = file_of(module), name.partition(".")[0]
    if not file.endswith(".py") or is_installed(file) or top_level == "xaibench":
        return False
    in_package = vars(module).get("__package__") and origin_on_path(top_level) is not None
    return vars(module).get("__name__") == name and not in_package
