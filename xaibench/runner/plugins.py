"""Methods and families from names, ``file.py:name``, ``module:name`` and callables."""

import contextlib
import hashlib
import importlib
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from xaibench.core.errors import InputError, require_extra
from xaibench.methods.registry import METHODS, get_method
from xaibench.runner.callables import fingerprint, pickle_callable
from xaibench.runner.failures import describe
from xaibench.runner.sources import Sources, find_file, is_on_path
from xaibench.spaces.registry import FAMILIES, make_space

Function: TypeAlias = Callable[..., Any]
Given: TypeAlias = str | Function | Iterable[str | Function] | Mapping[str, str | Function]

MAX_NAME = 100
_importing = ContextVar("importing", default=False)


@dataclass(frozen=True)
class Plugin:
    """A method or a family, with what it takes to load it in any process.

    Attributes:
        name: Its name in the results.
        spec: A built-in name, ``file.py:name`` or ``module:name``; None for a live callable.
        source_hash: Changes when its code does. For a built-in it is the name and version.
        sources: The user's files, if it came from some.
    """

    name: str
    spec: str | None
    source_hash: str
    fetch: Callable[[], Function]
    built_in: bool = False
    sources: Sources | None = None

    def active(self) -> contextlib.AbstractContextManager[None]:
        """The context to call it in, where it can import its neighbours."""
        return self.sources.importable() if self.sources else contextlib.nullcontext()

    def load(self) -> Function:
        with _loading(self.spec or self.name), self.active():
            return self.fetch()

    def portable(self) -> "Plugin":
        """A copy that the standard pickle can send to a worker."""
        if self.spec is not None:
            return self
        try:
            return replace(self, fetch=partial(pickle.loads, pickle_callable(self.fetch())))
        except Exception as error:
            raise InputError(
                f"{self.name} cannot be sent to a worker process ({error}). Create that object "
                "inside the function, name the function as file.py:name, or pass jobs=0."
            ) from error


def load_methods(given: Given) -> list[Plugin]:
    """Resolve one method, a list of them, or a dict of them by name."""
    return _resolve_all(given, "method", {name: partial(_method, name) for name in METHODS})


def load_families(given: Given, *, soft: bool) -> list[Plugin]:
    """Resolve families likewise. Each loads as a callable from (dim, instance) to a space."""
    return _resolve_all(given, "family", {name: partial(_family, name, soft) for name in FAMILIES})


def refuse_run_on_import() -> None:
    """Stop a script that starts a run as it is imported: every worker would start another."""
    if _importing.get():
        raise InputError(
            'It calls xb.run as it is imported: put that call under if __name__ == "__main__":'
        )


def _method(name: str) -> Plugin:
    if extra := METHODS[name].extra:
        require_extra(name, extra, extra)
    version = f"{name} {METHODS[name].version}"
    return Plugin(name, name, version, partial(get_method, name), built_in=True)


def _family(name: str, soft: bool) -> Plugin:
    variant = f"{name} soft" if soft else name
    return Plugin(name, name, variant, partial(partial, make_space, name, soft=soft), built_in=True)


def _resolve_all(
    given: Given, what: str, built_in: Mapping[str, Callable[[], Plugin]]
) -> list[Plugin]:
    entries: Iterable[tuple[str | None, object]]
    if isinstance(given, Mapping):
        entries = given.items()
    elif isinstance(given, str) or not isinstance(given, Iterable):
        entries = [(None, given)]
    else:
        entries = [(None, item) for item in given]

    plugins: dict[str, Plugin] = {}
    advice = f'Give each {what} its own name in a dict, such as {{"mine": function}}.'
    for label, item in entries:
        found = _resolve(item, what, built_in)
        for plugin in found:
            name = plugin.name if label is None else label
            if len(found) > 1 and label is not None:
                name = f"{label}/{plugin.name}"
            if name == "" and label is None:
                raise InputError(f"A {what} has no name, as lambdas and partials do not. {advice}")
            if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= MAX_NAME):
                raise InputError(
                    f"A {what}'s name must be 1 to {MAX_NAME} printable characters, not {name!r}."
                )
            if name in plugins:
                raise InputError(f"The {what} name {name!r} is used twice. {advice}")
            plugins[name] = replace(plugin, name=name)
    if not plugins:
        raise InputError(f"Give at least one {what}.")
    return list(plugins.values())


def _resolve(item: object, what: str, built_in: Mapping[str, Callable[[], Plugin]]) -> list[Plugin]:
    if callable(item):
        name = getattr(item, "__name__", "").replace("<lambda>", "")
        unnamed = "custom" if what == "family" else ""
        return [Plugin(name or unnamed, None, fingerprint(item), lambda: item)]
    if isinstance(item, str) and item in built_in:
        return [built_in[item]()]
    if isinstance(item, Path | str) and (":" in str(item) or str(item).endswith(".py")):
        return _from_spec(str(item), built_in)
    raise InputError(
        f"Unknown {what} {item!r}: choose from {', '.join(built_in)}, or give your own as "
        "file.py:name or module:name."
    )


def _from_spec(spec: str, built_in: Mapping[str, Callable[[], Plugin]]) -> list[Plugin]:
    place, _, attribute = (spec + ":" if spec.endswith(".py") else spec).rpartition(":")
    sources = _snapshot(place)
    module_name = sources.name if sources else place
    with _loading(place), sources.importable() if sources else contextlib.nullcontext():
        module = importlib.import_module(module_name)
    if not hasattr(module, attribute):
        defined = [
            name
            for name, value in vars(module).items()
            if not name.startswith("_")
            and (isinstance(value, dict) or getattr(value, "__module__", "") == module_name)
        ]
        cause = (
            f"{place} has no {attribute!r}" if attribute else f"Name a function, as {place}:NAME"
        )
        raise InputError(f"{cause}. It defines {', '.join(defined) or 'no function'}.")

    target = getattr(module, attribute)
    plugins = []
    for key, value in target.items() if isinstance(target, Mapping) else [(None, target)]:
        name = attribute if key is None else key
        if isinstance(value, str) and value in built_in:
            plugins.append(replace(built_in[value](), name=name))
        elif callable(value):
            code = sources.digest() if sources else fingerprint(value)
            source_hash = hashlib.sha256(ascii((code, attribute, key)).encode()).hexdigest()
            fetch = partial(_fetch, module_name, attribute, key)
            plugins.append(Plugin(name, spec, source_hash, fetch, sources=sources))
        else:
            raise InputError(
                f"{spec} must be a function or a dict of them, but {name!r} is of type "
                f"{type(value).__name__}."
            )
    return plugins


def _snapshot(place: str) -> Sources | None:
    """The sources of a file, or of a module in the current folder. None for an installed one."""
    with _loading(place):
        if not place.endswith(".py"):
            file = find_file(Path.cwd(), place)
            return Sources(Path.cwd(), place, file) if file else None
        path = Path(place).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"There is no such file. Check the path, which is read as {path}.")
        name = path.stem.replace(".", "_")
        # A file called lime.py or random.py must not stand in for that library.
        taken = name in sys.modules or is_on_path(name)
        return Sources(path.parent, f"{name}_plugin" if taken else name, path)


def _fetch(module: str, attribute: str, key: str | None) -> Any:
    target = getattr(importlib.import_module(module), attribute)
    return target if key is None else target[key]


@contextlib.contextmanager
def _loading(what: str) -> Iterator[None]:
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
