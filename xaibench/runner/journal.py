"""A run's folder: rows are appended as they finish, so that a killed run can be resumed."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from xaibench.core.errors import InputError
from xaibench.results.records import (
    MANIFEST_FILE,
    REFERENCE,
    ROWS_FILE,
    Manifest,
    Row,
    encode_row,
    holds_rows,
    read_manifest,
    read_rows,
    write_manifest,
    write_whole,
)
from xaibench.runner.failures import is_disk_full
from xaibench.runner.loaded import Loaded
from xaibench.runner.plan import Cell, Plan
from xaibench.runner.plugins import differences

_MISSING = -1
_LOCK_FILE = ".xaibench.lock"


class Journal:
    """Knows where each finished cell's row is in the file, and keeps no rows in memory.

    Args:
        manifest: That of the plan, with the code that a resumed run has loaded so far.
    """

    def __init__(self, folder: Path, plan: Plan, manifest: Manifest) -> None:
        self.folder, self.manifest, self._plan = folder, manifest, plan
        self._path = folder / ROWS_FILE
        self._axes: list[dict[object, int]] = [
            {value: place for place, value in enumerate(axis)} for axis in plan.settings.axes
        ]
        self._offsets = np.full([len(axis) for axis in self._axes], _MISSING)
        for offset, row in read_rows(self._path) if holds_rows(folder) else ():
            place = self._place(cell := Cell.of(row))
            if not place or row["suite"] != plan.settings.suite or self._offsets[place] != _MISSING:
                raise InputError(
                    f"Cannot resume {folder}: {ROWS_FILE} also holds rows of another run, such as "
                    f"{cell}. Move those to another folder."
                )
            self._offsets[place] = offset

    @property
    def finished(self) -> int:
        return int((self._offsets != _MISSING).sum())

    def lacks(self, cell: Cell) -> bool:
        return bool(self._offsets[self._place(cell)] == _MISSING)

    def begin(self) -> None:
        """Store the manifest, and cut off the half of a line that a kill may have left."""
        if not holds_rows(self.folder) or read_manifest(self.folder) != self.manifest:
            write_manifest(self.folder, self.manifest)
        with self._path.open("a+b") as file:
            file.seek(max(self._offsets.max(), 0))
            last = file.readline() if self.finished else b""
            file.truncate(file.tell())
            file.write(b"\n" if last and not last.endswith(b"\n") else b"")

    def append(self, row: Row, loaded: Loaded) -> None:
        """Store a row that is lacking, and the code that its process loaded for it."""
        if loaded["files"] or loaded["packages"]:
            self._note(row, loaded)
        if self.lacks(cell := Cell.of(row)):
            with self._path.open("ab") as file:
                offset = file.tell()
                file.write(encode_row(row))
            self._offsets[self._place(cell)] = offset

    def rows(self) -> Iterator[Row]:
        """The rows, in an order that no timing affects."""
        return map(json.loads, self._sorted_lines())

    def sort(self) -> None:
        """Put the file in that order. This is the journal's last act."""
        write_whole(self._path, self._sorted_lines())

    def _note(self, row: Row, loaded: Loaded) -> None:
        name = row["method"]
        plugin, origin = self._plan.methods[name], self.manifest.methods[name]
        # The reference loads no code of its own, so what it reports is its family's.
        if name == REFERENCE and row["family"] in self.manifest.custom_families:
            name = row["family"]
            plugin, origin = self._plan.families[name], self.manifest.custom_families[name]
        files = {} if plugin.built_in else loaded["files"]
        files = {plugin.stored_path(file): digest for file, digest in files.items()}
        if changes := differences(origin, files, loaded["packages"]):
            raise InputError(
                f"The code of {name} has changed since its first cells: {', '.join(changes)}. Undo "
                "that, or start again in another folder."
            )
        if files.keys() - origin.files or loaded["packages"].keys() - origin.packages:
            origin.files = dict(sorted((origin.files | files).items()))
            origin.packages = dict(sorted((origin.packages | loaded["packages"]).items()))
            write_manifest(self.folder, self.manifest)

    def _sorted_lines(self) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            for offset in self._offsets[self._offsets != _MISSING]:
                file.seek(offset)
                yield file.readline().rstrip() + b"\n"

    def _place(self, cell: Cell) -> tuple[int, ...]:
        """Empty for a cell that is not in the plan."""
        with contextlib.suppress(KeyError):
            return tuple(axis[value] for axis, value in zip(self._axes, cell, strict=True))
        return ()


@contextlib.contextmanager
def claim_folder(out: Path | None, *, resume: bool) -> Iterator[Path]:
    """The folder asked for, with other runs locked out, or else a temporary one."""
    if out is None:
        with _temporary_folder() as folder:
            yield folder
        return
    with contextlib.ExitStack() as stack:
        try:
            out.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(out))
            _check_free(out, resume)
        except OSError as error:
            if is_disk_full(error):
                raise
            raise InputError(f"Cannot write results in {out}: {error.strerror}.") from None
        yield out


def _check_free(folder: Path, resume: bool) -> None:
    if holds_rows(folder) and not resume:
        raise InputError(
            f"{folder} already holds results: add --resume (resume=True in Python) to finish that "
            "run, or choose another folder."
        )
    if not holds_rows(folder) and (folder / MANIFEST_FILE).exists():
        with contextlib.suppress(InputError):
            if read_manifest(folder).settings:
                return
        raise InputError(
            f"{folder} has a {MANIFEST_FILE} that is not of a run of xaibench, and would be "
            "overwritten: choose another folder."
        )
    tempfile.TemporaryFile(dir=folder).close()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """The system frees the lock however this process ends."""
    lock = FileLock(folder / _LOCK_FILE, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError(f"Another run is writing to {folder}: wait for it.") from None
    except (OSError, NotImplementedError):
        pass  # Some network disks have no locks.
    try:
        yield
    finally:
        with contextlib.suppress(OSError):
            (folder / _LOCK_FILE).unlink()
        lock.release()


@contextlib.contextmanager
def _temporary_folder() -> Iterator[Path]:
    """It is kept if the run stops with work in it."""
    folder, stopped = Path(tempfile.mkdtemp(prefix="xaibench-")), True
    try:
        yield folder
        stopped = False
    finally:
        if not (stopped and holds_rows(folder)):
            shutil.rmtree(folder)
