"""A run's folder: rows are appended as they finish, so that a killed run can be resumed."""

import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from xaibench.core.errors import InputError
from xaibench.results.records import (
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
from xaibench.runner.plan import Cell, Plan

_MISSING = -1


class Journal:
    """Knows where each finished cell's row is in the file, and keeps no rows in memory."""

    def __init__(self, folder: Path, plan: Plan) -> None:
        self._path = folder / ROWS_FILE
        self._axes: list[dict[object, int]] = [
            {value: place for place, value in enumerate(axis)} for axis in plan.settings.axes
        ]
        self._offsets = np.full([len(axis) for axis in self._axes], _MISSING)
        self._path.touch()
        for offset, row in read_rows(self._path):
            self._offsets[self._place(Cell.of(row))] = offset
        self.tidy()

    @property
    def finished(self) -> int:
        return int((self._offsets != _MISSING).sum())

    def lacks(self, cell: Cell) -> bool:
        return bool(self._offsets[self._place(cell)] == _MISSING)

    def append(self, row: Row) -> None:
        with self._path.open("ab") as file:
            self._offsets[self._place(Cell.of(row))] = file.tell()
            file.write(encode_row(row))

    def tidy(self) -> None:
        """Put the rows in an order that no timing affects, and drop any half-written line."""
        write_whole(self._path, self._sorted_lines())

    def _sorted_lines(self) -> Iterator[bytes]:
        offsets = self._offsets.reshape(-1)
        written = 0
        with self._path.open("rb") as file:
            for index in np.flatnonzero(offsets != _MISSING):
                file.seek(offsets[index])
                line = file.readline().rstrip() + b"\n"
                offsets[index] = written
                written += len(line)
                yield line

    def _place(self, cell: Cell) -> tuple[int, ...]:
        try:
            return tuple(axis[value] for axis, value in zip(self._axes, cell, strict=True))
        except KeyError:
            raise InputError(f"{self._path} holds a row from another run: {cell}.") from None


@contextlib.contextmanager
def open_journal(folder: Path, plan: Plan, *, resume: bool) -> Iterator[Journal]:
    """Claim a folder for a run. One that holds results is refused, unless the run resumes them."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(_locked(folder))
            if holds_rows(folder):
                if not resume:
                    raise InputError(
                        f"{folder} already holds results: add --resume (resume=True in Python) to "
                        "finish that run, or choose another folder."
                    )
                _check_unchanged(folder, read_manifest(folder), plan.manifest())
            write_manifest(folder, plan.manifest())
            journal = Journal(folder, plan)
        except OSError as error:
            raise InputError(f"Cannot write results in {folder}: {error.strerror}.") from None
        yield journal


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other runs out of a folder. The system frees the lock however this process ends."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise InputError(f"Another run is writing to {folder}: wait for it.") from None
            except OSError:
                pass  # Some network disks have no locks.
        yield


def _check_unchanged(folder: Path, stored: Manifest, wanted: Manifest) -> None:
    if stored.settings is None or wanted.settings is None:
        raise InputError(f"Cannot resume {folder}: it does not hold the settings of a single run.")
    before = {"xaibench": stored.xaibench} | stored.settings.model_dump()
    now = {"xaibench": wanted.xaibench} | wanted.settings.model_dump()
    changes = [
        f"{name} was {_shown(before[name])} and is now {_shown(value)}"
        for name, value in now.items()
        if _unordered(before[name]) != _unordered(value)
    ]
    changes += [f"the code of {name} has changed" for name in stored.conflicts(wanted)]
    if changes:
        raise InputError(
            f"Cannot resume {folder}: {'; '.join(changes)}. Undo that, or choose another folder."
        )


def _unordered(value: object) -> object:
    return set(value) if isinstance(value, list) else value


def _shown(value: object) -> str:
    if not isinstance(value, list):
        return str(value)
    return ",".join(map(str, value if len(value) <= 12 else [*value[:2], "…", value[-1]]))
