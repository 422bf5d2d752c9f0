"""Import a user's method or family, and find out what it is. This runs in a worker."""

import contextlib
import functools
import importlib
import re
import sys
from collections.abc import Collection, Iterator, Mapping
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from xaibench.core.errors import InputError
from xaibench.runner.failures import describe
from xaibench.runner.loaded import ImportWatcher, packages_of
from xaibench.runner.sources import Sources

_MAX_ARGUMENT = 200
_importing = ContextVar("importing", default=False)


def refuse_run_on_import() -> None:
    """Stop a script that starts a run as it is imported: every worker would start another."""
    if _importing.get():
        raise InputError(
            'It calls xb.run as it is imported: put that call under if __name__ == "__main__":'
        )


@contextlib.contextmanager
def loading(what: str) -> Iterator[None]:
    """Run a user's code at import, and turn whatever goes wrong into an error that shows where."""
    token = _importing.set(True)
    # A script that parses its own arguments must not be handed ours.
    arguments, sys.argv = sys.argv, [what]
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot load {what}. {error}") from None
    except (Exception, SystemExit) as error:
        raise InputError(f"Cannot load {what}. {describe(error)}") from error
    finally:
        sys.argv = arguments
        _importing.reset(token)


def fetch(module: Sources | str, attribute: str, key: str | None) -> Any:
    target = getattr(_imported(module), attribute)
    return target if key is None else target[key]


def examine(
    place: str, module: Sources | str, attribute: str, what: str, built_in: Collection[str]
) -> dict[str, Any]:
    """The callables that ``place:attribute`` stands for, and the code that importing it loads."""
    with contextlib.ExitStack() as stack:
        if isinstance(module, Sources):
            module.forget_bytecode()
            stack.enter_context(module.importable())
        with loading(place):
            imported = _imported(module)
        loaded = ImportWatcher().report()
    if not hasattr(imported, attribute):
        defined = [
            name
            for name, value in vars(imported).items()
            if not name.startswith("_")
            and (isinstance(value, dict) or getattr(value, "__module__", "") == imported.__name__)
        ]
        cause = (
            f"{place} has no {attribute!r}" if attribute else f"Name a function, as {place}:NAME"
        )
        raise InputError(f"{cause}. It defines {', '.join(defined) or 'no function'}.")

    target = getattr(imported, attribute)
    found = []
    for key, value in target.items() if isinstance(target, Mapping) else [(None, target)]:
        if not isinstance(key, str | None):
            raise InputError(f"The keys of {place}:{attribute} must be names, not {key!r}.")
        if isinstance(value, str) and value in built_in:
            found.append({"key": key, "built_in": value})
        elif callable(value):
            found.append({"key": key, **traits(value, what)})
        else:
            raise InputError(
                f"{place}:{attribute} must be a function or a dict of them, but "
                f"{key or attribute!r} is of type {type(value).__name__}."
            )
    provider = packages_of([module]) if isinstance(module, str) else {}
    return {"found": found, "loaded": loaded, "provider": provider}


def traits(function: Any, what: str) -> dict[str, Any]:
    """The arguments that a partial fixes, and the ``kind`` and ``needs`` that a method states."""
    from xaibench.core.kinds import KINDS
    from xaibench.core.model import ACCESS

    inner, fixed = function, {}
    if isinstance(function, functools.partial):
        inner, fixed = function.func, dict(enumerate(function.args)) | function.keywords
    found: dict[str, Any] = {"arguments": {str(name): _shown(v) for name, v in fixed.items()}}
    if what != "method":
        return found
    if isinstance(inner, type) and not hasattr(inner, "from_slopes"):
        raise InputError(
            f"{inner.__name__} is a class, but a method is called with a problem and returns a "
            f"ranking. Give an instance that can be called so, such as {inner.__name__}(), or a "
            "function that uses the class."
        )
    for name, choices in (("kind", KINDS), ("needs", ACCESS)):
        # An object may well have an attribute of that name for purposes of its own.
        stated = getattr(function, name, getattr(inner, name, None))
        if isinstance(stated, str) and stated in choices:
            found[name] = stated
    return found


def _shown(value: object) -> str:
    text = re.sub(" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))
    return text if len(text) <= _MAX_ARGUMENT else f"{text[: _MAX_ARGUMENT - 1]}…"


def _imported(module: Sources | str) -> ModuleType:
    return importlib.import_module(module) if isinstance(module, str) else module.import_module()
