"""An entry's code: captured from the submitter's machine, and made runnable on another."""

import contextlib
import importlib.metadata
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from xaibench.board.documents import validate
from xaibench.board.entry import BuiltInCode, Code, PackageCode, SourceCode
from xaibench.board.folder import Files, files_in, read_source, source_version, write_files
from xaibench.core.errors import InputError
from xaibench.methods.registry import METHODS
from xaibench.results.records import Origin
from xaibench.runner.plugins import Plugin, load_methods


class Captured(NamedTuple):
    """``plugin`` is the runner's view of the same code, which a finished run is compared with."""

    method: Code
    source: Files
    plugin: Plugin


def capture(spec: str, include: Iterable[Path] = ()) -> Captured:
    """Import a method, and gather what an entry needs in order to run it anywhere."""
    plugin, *others = load_methods([spec])
    if others:
        raise InputError(f"{spec} holds {len(others) + 1} methods, and an entry is one: name it.")
    if plugin.sources:
        _check_self_contained(plugin.origin)
        root, names = plugin.sources.root, [*plugin.sources.files, *plugin.origin.files]
        source = read_source(root, [*(root / name for name in names), *_included(root, include)])
        place = spec.rpartition(":")[0]
        portable = spec.replace(place, names[0], 1) if place.endswith(".py") else spec
        fields = {"spec": portable, "version": source_version(source)}
        return Captured(validate(SourceCode, fields, spec), source, plugin)
    if list(include):
        raise InputError(f"--include is for a method in a file of your own, which {spec} is not.")
    method = _built_in(plugin.spec) if plugin.built_in and plugin.spec else _from_package(spec)
    return Captured(method, {}, plugin)


@contextlib.contextmanager
def unpacked(method: Code, source: Files) -> Iterator[str]:
    """Work in a folder that holds only the entry's source, and give the spec that runs it there.

    So what runs is exactly what was hashed, when it is submitted and when it is run again.
    """
    if method.origin != "source":
        here = _built_in(method.spec) if method.origin == "built-in" else _from_package(method.spec)
        if here != method:
            wanted = method.requirement if method.origin == "package" else method.spec
            raise InputError(
                f"The entry ran version {method.version} ({wanted}), but {here.version} is here."
            )
    with tempfile.TemporaryDirectory(prefix="xaibench-entry-") as root, contextlib.chdir(root):
        write_files(Path(root), source)
        yield method.spec


def _check_self_contained(origin: Origin) -> None:
    """Refuse code that loads a file which is neither in its folder nor of an installed package."""
    for name in origin.files:
        if name.startswith("../") or Path(name).is_absolute():
            raise InputError(
                f"{origin.spec} loads {name}, which an entry cannot carry. Move that into the "
                "method's folder, or install it as a package (not as editable)."
            )


def _built_in(name: str) -> BuiltInCode:
    return BuiltInCode(spec=name, version=METHODS[name].version)


def _from_package(spec: str) -> PackageCode:
    module = re.split(r"[.:]", spec)[0]
    if not (names := importlib.metadata.packages_distributions().get(module)):
        raise InputError(
            f"No installed package provides {module}. Install the one that does (not as editable), "
            "or submit from the folder that holds its code."
        )
    version = importlib.metadata.version(names[0])
    fields = {"spec": spec, "version": version, "requirement": f"{names[0]}=={version}"}
    return validate(PackageCode, fields, spec)


def _included(root: Path, include: Iterable[Path]) -> Iterator[Path]:
    for given in include:
        path = given.expanduser().resolve()
        if not path.exists() or root not in path.parents:
            raise InputError(f"--include takes a file or folder inside {root}, not {given}.")
        yield from files_in(path) if path.is_dir() else [path]
