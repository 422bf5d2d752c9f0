"""The code that a process has loaded, which is what a resumed run must find unchanged.

A user's own file is known by a hash of its content, and an installed package by its version.
"""

import contextlib
import functools
import hashlib
import importlib.metadata
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterable, Mapping
from pathlib import Path

from typing_extensions import TypedDict

_STANDARD_LIBRARY = sysconfig.get_path("stdlib"), str(Path(sys.base_prefix, "DLLs"))
# The run's settings hold our own version. A script changes whenever its options do.
_UNWATCHED = {"xaibench", "__main__", "__mp_main__"}


class Loaded(TypedDict):
    files: dict[str, str]
    packages: dict[str, str]


class ImportWatcher:
    """Reports each module of this process once."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._loaded = Loaded(files={}, packages={})

    def look(self) -> None:
        """Note what has been imported since the last look, before it can be edited."""
        if new := sys.modules.keys() - self._seen:
            self._seen |= new
            names = [name for name in new if name.partition(".")[0] not in _UNWATCHED]
            files = {file_of(sys.modules.get(name)) for name in names}
            own = (file for file in files if file and not is_installed(file))
            self._loaded["files"] |= {file: digest for file in own if (digest := hash_file(file))}
            self._loaded["packages"] |= packages_of(names)

    def report(self) -> Loaded:
        """All that is new since the last report."""
        self.look()
        loaded, self._loaded = self._loaded, Loaded(files={}, packages={})
        return loaded


def file_of(module: object) -> str:
    # An ordinary attribute lookup would make a lazy module load itself.
    return str(inspect.getattr_static(module, "__file__", None) or "")


def is_installed(file: str) -> bool:
    """Whether a file belongs to Python or to an installed package, and not to the user."""
    return file.startswith(_STANDARD_LIBRARY) or "site-packages" in file or "dist-packages" in file


def hash_file(file: str | Path) -> str | None:
    with contextlib.suppress(OSError):
        return hashlib.sha256(Path(file).read_bytes()).hexdigest()
    return None


def packages_of(modules: Iterable[str]) -> dict[str, str]:
    """The version of each installed package that provides one of these modules."""
    providers = _providers(tuple(sys.path))
    tops = {module.partition(".")[0] for module in modules}
    names = {name for top in tops for name in providers.get(top, ()) if name}
    return {name: version for name in sorted(names) if (version := version_of(name))}


def version_of(package: str) -> str | None:
    try:
        distribution = importlib.metadata.distribution(package)
    except importlib.metadata.PackageNotFoundError:
        return None
    # Asking the distribution would parse its whole description, which is slow.
    stated = re.search(r"(?m)^Version: (\S+)", distribution.read_text("METADATA") or "")
    version = stated[1] if stated else distribution.version
    if distribution.read_text("direct_url.json") is None:
        return version
    # A package from a folder or a repository is often installed again under the same number.
    record = (distribution.read_text("RECORD") or "").encode()
    return f"{version} ({hashlib.sha256(record).hexdigest()[:8]})"


@functools.lru_cache(maxsize=1)
def _providers(_search_path: tuple[str, ...]) -> Mapping[str, list[str]]:
    return importlib.metadata.packages_distributions()
