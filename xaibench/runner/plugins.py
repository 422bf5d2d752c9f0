"""Methods and families from names, ``file.py:name``, ``module:name`` and callables."""

import contextlib
import hashlib
import os
import pickle
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from pydantic import BaseModel, ValidationError

from xaibench.core.errors import InputError
from xaibench.core.kinds import Kind
from xaibench.core.model import Access
from xaibench.methods.registry import METHODS, get_method, require_installed
from xaibench.results.kinds import RowKind, built_in_kind
from xaibench.results.records import Origin
from xaibench.runner.callables import hash_callable, pickle_callable
from xaibench.runner.failures import Lost
from xaibench.runner.importing import examine, fetch, loading, traits
from xaibench.runner.loaded import Loaded, hash_file, version_of
from xaibench.runner.process import Process
from xaibench.runner.sources import Sources, find_file
from xaibench.spaces.registry import FAMILIES, build_space

Function: TypeAlias = Callable[..., Any]
Given: TypeAlias = str | Function | Iterable[str | Function] | Mapping[str, str | Function]
_BuiltIns: TypeAlias = Mapping[str, Callable[[], "Plugin"]]

MAX_NAME = 100


@dataclass(frozen=True)
class Plugin:
    """A method or a family, with what it takes to load it in any process.

    Attributes:
        name: Its name in the results.
        origin: What a run stores about its code.
        kind: The kind of method that it says it is.
        needs: The least access with which it says it can run.
        reads_key: Whether it is a reference that is given the space, and not the problem.
        sources: The user's files, if it came from some.
    """

    name: str
    origin: Origin
    fetch: Callable[[], Function]
    built_in: bool = False
    kind: RowKind = None
    needs: Access = "labels"
    reads_key: bool = False
    sources: Sources | None = None

    @property
    def spec(self) -> str | None:
        """A built-in name, ``file.py:name`` or ``module:name``; None for a live callable."""
        return self.origin.spec

    def active(self) -> contextlib.AbstractContextManager[None]:
        """The context to call it in, where it can import its neighbours."""
        return self.sources.importable() if self.sources else contextlib.nullcontext()

    def load(self) -> Function:
        with loading(self.spec or self.name), self.active():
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

    def stored_path(self, file: str) -> str:
        """A loaded file's path from the plug-in's folder, so that the two can be moved together."""
        with contextlib.suppress(ValueError):  # On Windows they may be on different drives.
            if self.sources:
                return Path(os.path.relpath(file, self.sources.root)).as_posix()
        return file

    def changes(self, stored: Origin) -> list[str]:
        """How its code differs now from what a stored run loaded. It is empty if nothing does."""
        root = self.sources.root if self.sources else Path()
        # What is not found here may have been temporary, or on a path that the plug-in sets up.
        files = {name: hash_file(root / name) or was for name, was in stored.files.items()}
        versions = {name: version_of(name) or was for name, was in stored.packages.items()}
        found = differences(stored, files, versions | self.origin.packages)
        same = stored.source_hash.partition("+")[0] == self.origin.source_hash.partition("+")[0]
        return found or ([] if same else ["it is other code"])


def differences(stored: Origin, files: Mapping[str, str], packages: Mapping[str, str]) -> list[str]:
    """The files and packages that are not as a run first loaded them."""
    edited = [name for name, digest in files.items() if stored.files.get(name, digest) != digest]
    return [f"{name} is not as it was" for name in edited] + [
        f"{name} was {stored.packages[name]} and is now {version}"
        for name, version in packages.items()
        if stored.packages.get(name, version) != version
    ]


def load_methods(given: Given) -> list[Plugin]:
    """Resolve one method, a list of them, or a dict of them by name. None is imported here."""
    return _resolve_all(given, "method", {name: partial(_method, name) for name in METHODS})


def load_families(given: Given, access: Access) -> list[Plugin]:
    """Resolve families likewise. Each loads as a callable from (dim, instance) to a space."""
    built_in = {name: partial(_family, name, access) for name in FAMILIES}
    return _resolve_all(given, "family", built_in)


def _method(name: str) -> Plugin:
    require_installed(name)
    method = METHODS[name]
    return Plugin(
        name,
        Origin(spec=name, source_hash=f"{name} {method.version}"),
        _ideal_slopes if method.reads_key else partial(get_method, name),
        built_in=True,
        kind=built_in_kind(name),
        needs=method.needs,
        reads_key=method.reads_key,
    )


def _ideal_slopes() -> Function:
    from xaibench.scoring.ideal_slopes import ideal_slopes

    return ideal_slopes


def _family(name: str, access: Access) -> Plugin:
    variant = {"labels": name, "probabilities": f"{name} soft"}.get(access, f"{name} {access}")
    load = partial(partial, build_space, name, access=access)
    return Plugin(name, Origin(spec=name, source_hash=variant), load, built_in=True)


def _resolve_all(given: Given, what: str, built_in: _BuiltIns) -> list[Plugin]:
    entries: Iterable[tuple[str | None, object]]
    if isinstance(given, Mapping):
        entries = given.items()
    elif isinstance(given, str) or not isinstance(given, Iterable):
        entries = [(None, given)]
    else:
        entries = [(None, item) for item in given]

    plugins: dict[str, Plugin] = {}
    advice = f'Give each {what} its own name in a dict, such as {{"mine": function}}.'
    with contextlib.closing(Process()) as process:
        resolved = [(label, _resolve(item, what, built_in, process)) for label, item in entries]
    for label, found in resolved:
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


class _Found(BaseModel):
    """A callable, or a built-in's name, with its key if it stands in a dict."""

    key: str | None = None
    built_in: str | None = None
    arguments: dict[str, str] = {}
    kind: Kind | None = None
    needs: Access = "labels"


class _Examined(BaseModel):
    found: list[_Found]
    loaded: Loaded
    provider: dict[str, str]


def _resolve(item: object, what: str, built_in: _BuiltIns, process: Process) -> list[Plugin]:
    if callable(item):
        name = getattr(item, "__name__", "").replace("<lambda>", "")
        name = name or ("custom" if what == "family" else "")
        found = _Found(**traits(item, what))
        origin = Origin(spec=None, source_hash=hash_callable(item), arguments=found.arguments)
        return [Plugin(name, origin, lambda: item, kind=found.kind, needs=found.needs)]
    if isinstance(item, str) and item in built_in:
        return [built_in[item]()]
    if isinstance(item, Path | str) and (":" in str(item) or str(item).endswith(".py")):
        return _from_spec(str(item), what, built_in, process)
    raise InputError(
        f"Unknown {what} {item!r}: choose from {', '.join(built_in)}, or give your own as "
        "file.py:name or module:name."
    )


def _from_spec(spec: str, what: str, built_in: _BuiltIns, process: Process) -> list[Plugin]:
    place, _, attribute = (spec + ":" if spec.endswith(".py") else spec).rpartition(":")
    sources = _snapshot(place)
    module = sources or place
    try:
        reply = process.call(partial(examine, place, module, attribute, what, list(built_in)))
        examined = _Examined.model_validate(reply)
    except (Lost, ValidationError) as error:
        raise InputError(f"Cannot load {place}. {getattr(error, 'reason', error)}") from None
    process.renew()

    plugins = []
    for found in examined.found:
        name = attribute if found.key is None else found.key
        if found.built_in and found.built_in in built_in:
            plugins.append(replace(built_in[found.built_in](), name=name))
            continue
        origin = Origin(spec=spec, source_hash="", arguments=found.arguments)
        load = partial(fetch, module, attribute, found.key)
        plugin = Plugin(name, origin, load, kind=found.kind, needs=found.needs, sources=sources)
        origin.files = {plugin.stored_path(f): v for f, v in examined.loaded["files"].items()}
        origin.packages = examined.loaded["packages"]
        code = sources.digest() if sources else (place, examined.provider)
        read = sources.files if sources else {}
        others = sorted(digest for file, digest in origin.files.items() if file not in read)
        identity = ascii((code, attribute, found.key, *others))
        origin.source_hash = hashlib.sha256(identity.encode()).hexdigest()
        plugins.append(plugin)
    return plugins


def _snapshot(place: str) -> Sources | None:
    """The sources of a file, or of a module in the current folder. None for an installed one."""
    with loading(place):
        if not place.endswith(".py"):
            file = find_file(Path.cwd(), place)
            return Sources(Path.cwd(), place, file) if file else None
        path = Path(place).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"There is no such file. Check the path, which is read as {path}.")
        return Sources(path.parent, path.stem.replace(".", "_"), path)
