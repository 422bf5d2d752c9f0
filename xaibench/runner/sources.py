"""A snapshot of a user's file and of the neighbours that it imports.

Workers import the snapshot rather than the files. So editing a file cannot change a run half-way,
a cluster needs no shared disk, and two folders can each have their own ``utils.py``.
"""

import ast
import contextlib
import hashlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType


class Sources(importlib.abc.MetaPathFinder, importlib.abc.SourceLoader):  # type: ignore[misc]
    """The module ``name``, read from ``path``, and all that it imports from the folder ``root``.

    Attributes:
        files: The content of each file by its path. The module's own file comes first.
    """

    def __init__(self, root: Path, name: str, path: Path) -> None:
        self.root = root
        self.name = name
        self.files: dict[str, bytes] = {}
        self._paths: dict[str, Path] = {}
        self._modules: dict[str, ModuleType] = {}
        self._add(name, path)
        # A package with no __init__.py has a name but no file.
        self._names = {parent for known in self._paths for parent in _lineage(known)}

    def _add(self, name: str, path: Path) -> None:
        self._paths[name] = path
        source = self.files[str(path)] = path.read_bytes()
        package = name if path.name == "__init__.py" else name.rpartition(".")[0]
        for imported in (name, *_imports(source, package)):
            for module in _lineage(imported):
                found = find_file(self.root, module)
                if found and module not in self._paths and str(found) not in self.files:
                    self._add(module, found)

    def digest(self) -> str:
        """A hash of the files' content, which does not depend on where their folder is."""
        return hashlib.sha256(repr(list(self.files.values())).encode()).hexdigest()

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Let these modules, and no others of the same names, be imported for a while."""
        hidden = self._take_modules()
        sys.modules.update(self._modules)
        sys.meta_path.insert(0, self)
        # For what the snapshot cannot know of: compiled neighbours, and imports by computed name.
        sys.path.append(str(self.root))
        try:
            yield
        finally:
            with contextlib.suppress(ValueError):
                del sys.path[-1 - sys.path[::-1].index(str(self.root))]
            sys.meta_path.remove(self)
            self._modules = self._take_modules()
            sys.modules.update(hidden)

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self._names if name in sys.modules}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name in self._paths:
            return importlib.util.spec_from_file_location(name, self._paths[name], loader=self)
        if name in self._names:
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(self.root.joinpath(*name.split(".")))]
            return package
        return None

    def get_filename(self, name: str) -> str:
        return str(self._paths[name])

    def get_data(self, path: str) -> bytes:
        return self.files[path] if path in self.files else Path(path).read_bytes()

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_modules": {}}


def find_file(root: Path, module: str) -> Path | None:
    """The file in ``root`` that holds a module. Python's own modules and ours are never there."""
    parts = module.split(".")
    if not all(parts) or parts[0] in sys.stdlib_module_names or parts[0] == "xaibench":
        return None
    candidates = root.joinpath(*parts, "__init__.py"), root.joinpath(*parts).with_suffix(".py")
    return next((path for path in candidates if path.is_file()), None)


def is_on_path(top_level: str) -> bool:
    """Whether a new process would find a module of that name."""
    return any(finder.find_spec(top_level, None) for finder in sys.meta_path)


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
