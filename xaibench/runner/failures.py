"""What went wrong, in words. The first line of a cell's failure is always ``Kind: message``."""

import errno
import importlib
import signal
import traceback
from pathlib import Path
from typing import TYPE_CHECKING

from xaibench.core.errors import BudgetExhausted, InputError

if TYPE_CHECKING:
    from xaibench.results.records import Status

_CORE = str(Path(__file__).parents[1] / "core")
_PLUMBING = (str(Path(__file__).parent), str(Path(importlib.__file__).parent), "<frozen importlib")
_FULL = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
_MAX_MESSAGE = 2000
_MAX_FRAMES = 20
_RELATIVE_IMPORT = (
    ". A file with relative imports is part of a package: name it as package.module:name, from the "
    "folder that holds the package."
)


class Stopped(InputError):
    """The machine cannot go on, as when the disk is full. The command line exits with status 3."""


class Lost(Exception):
    """A worker process is gone, and with it all that it had loaded.

    Attributes:
        blameless: Whether the cause lay outside the worker.
    """

    def __init__(self, status: "Status", reason: str, *, blameless: bool = False) -> None:
        self.status, self.reason, self.blameless = status, reason, blameless


def describe(error: BaseException) -> str:
    """An exception and the traceback of the user's code, without the runner's own frames."""
    report = traceback.TracebackException.from_exception(error)
    try:
        message = str(error)[:_MAX_MESSAGE]
    except Exception:
        message = ""
    if isinstance(error, ImportError) and message.startswith("attempted relative import"):
        message += _RELATIVE_IMPORT
    # The message of an error that we raise on purpose says all that our own frames could.
    deliberate = isinstance(error, InputError | BudgetExhausted)
    hidden = (*_PLUMBING, _CORE) if deliberate else _PLUMBING
    frames = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    lines = traceback.format_list(frames[-_MAX_FRAMES:])
    where = "\nTraceback (most recent call last):\n" + "".join(lines).rstrip() if lines else ""
    return f"{type(error).__name__}: {message}{where}"


def describe_death(exit_code: int | None) -> str:
    """Why a method's process ended, from its exit code. None is for one that has only gone mute."""
    if exit_code is None:
        return "Crash: the method broke its process's link to the run."
    if exit_code >= 0:
        return f"Exit: the method ended its process, with status {exit_code}."
    if exit_code == -9:
        return "Killed: the method's process was killed, most often for want of memory."
    return (
        f"Crash: the method's process died of signal {-exit_code}, {signal.strsignal(-exit_code)}."
    )


def is_out_of_memory(description: str) -> bool:
    return description.startswith(("MemoryError:", "Killed:"))


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in _FULL
