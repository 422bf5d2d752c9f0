"""A user's file and the neighbours that it imports, as they were when the run began."""

import ast
import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from xaibench.runner.loaded import is_installed


class Sources:
    """The module ``name``, read from ``path``, and all that it imports from the folder ``root``.

    Attributes:
        files: The content of each file, by its path from ``root``. The module's own comes first.
    """

    def __init__(self, root: Path, name: str, path: Path) -> None:
        self.root = self._folder = root
        self.files: dict[str, bytes] = {}
        self._names: set[str] = set()
        self._modules: dict[str, ModuleType] = {}
        # A file called lime.py or random.py must not stand in for that library.
        self._shadows = path.parent == root and path.stem == name and _is_library(name)
        self.name = f"{name}_plugin" if self._shadows else name
        self._add(self.name, path)

    def _add(self, name: str, path: Path) -> None:
        self._names.update(_lineage(name))
        source = self.files[path.relative_to(self.root).as_posix()] = path.read_bytes()
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in (name, *_imports(source, package)):
            for module in _lineage(imported):
                found = find_file(self.root, module)
                if found and found.relative_to(self.root).as_posix() not in self.files:
                    self._add(module, found)

    def digest(self) -> str:
        """A hash of the files' content, which does not depend on where their folder is."""
        return hashlib.sha256(repr(list(self.files.values())).encode()).hexdigest()

    def settle(self, scratch: Path) -> None:
        """Import from a copy in ``scratch`` if the files have been edited, or are missing."""
        with contextlib.suppress(OSError):
            if all((self.root / name).read_bytes() == code for name, code in self.files.items()):
                return
        self._folder = scratch / self.digest()
        for name, code in self.files.items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(code)
        # The code may look for its data beside itself.
        for folder in {parent for name in self.files for parent in Path(name).parents}:
            for entry in (self.root / folder).glob("*"):
                with contextlib.suppress(OSError):
                    if entry.name != "__pycache__":
                        (self._folder / folder / entry.name).symlink_to(entry)

    def original(self, file: str) -> str:
        """The user's file for which a file of the copy stands."""
        copied = file.startswith(f"{self._folder}{os.sep}")
        return str(self.root / Path(file).relative_to(self._folder)) if copied else file

    def forget_bytecode(self) -> None:
        """Python would trust it after an edit that keeps a file's size, within the same second."""
        for name in self.files:
            with contextlib.suppress(OSError):
                Path(importlib.util.cache_from_source(str(self.root / name))).unlink()

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Put the folder on the path for a while. Two folders may each have a ``utils.py``."""
        hidden, folder = self._take_modules(), str(self._folder)
        sys.modules.update(self._modules)
        sys.path.insert(len(sys.path) if self._shadows else 0, folder)
        try:
            yield
        finally:
            with contextlib.suppress(ValueError):
                sys.path.remove(folder)
            self._modules = self._take_modules()
            sys.modules.update(hidden)

    def import_module(self) -> ModuleType:
        """Call this inside ``importable``."""
        importlib.invalidate_caches()
        path = self._folder / next(iter(self.files))
        if self.name in sys.modules or find_file(self._folder, self.name) == path:
            return importlib.import_module(self.name)
        spec = importlib.util.spec_from_file_location(self.name, path)
        assert spec
        assert spec.loader
        module = sys.modules[self.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._names if name in sys.modules}

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_modules": {}}


def find_file(root: Path, module: str) -> Path | None:
    """The file in ``root`` that holds a module. Python's own modules and ours are never there."""
    parts = module.split(".")
    if not all(parts) or parts[0] in sys.stdlib_module_names or parts[0] == "xaibench":
        return None
    candidates = root.joinpath(*parts, "__init__.py"), root.joinpath(*parts).with_suffix(".py")
    return next((path for path in candidates if path.is_file()), None)


def origin_on_path(top_level: str) -> str | None:
    """The file from which a new process would import a module, or None if it would find none."""
    specs = (finder.find_spec(top_level, None) for finder in sys.meta_path)
    return next((spec.origin or "" for spec in specs if spec), None)


def _is_library(name: str) -> bool:
    known = name in sys.stdlib_module_names or name in ("xaibench", "__main__")
    return known or is_installed(origin_on_path(name) or "")


def _lineage(module: str) -> list[str]:
    """``a.b.c`` gives ``a``, ``a.b`` and ``a.b.c``."""
    parts = module.split(".")
    return [".".join(parts[: end + 1]) for end in range(len(parts))]


def _imports(source: bytes, package: str) -> Iterator[str]:
    """The names that may be modules in any import statement, even one inside a function."""
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):
        return  # Importing the file will report this, with its name and line.
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
