"""What went wrong in a cell, in words. The first line is always ``Kind: message``."""

import importlib
import signal
import traceback
from pathlib import Path

from xaibench.core.errors import BudgetExhausted, InputError

_CORE = str(Path(__file__).parents[1] / "core")
_PLUMBING = (str(Path(__file__).parent), str(Path(importlib.__file__).parent), "<frozen importlib")
_MAX_MESSAGE = 2000
_MAX_FRAMES = 20


def describe(error: BaseException) -> str:
    """An exception and the traceback of the user's code, without the runner's own frames."""
    report = traceback.TracebackException.from_exception(error)
    try:
        message = str(error)[:_MAX_MESSAGE]
    except Exception:
        message = ""
    # The message of an error that we raise on purpose says all that our own frames could.
    deliberate = isinstance(error, InputError | BudgetExhausted)
    hidden = (*_PLUMBING, _CORE) if deliberate else _PLUMBING
    frames = [frame for frame in report.stack if not frame.filename.startswith(hidden)]
    lines = traceback.format_list(frames[-_MAX_FRAMES:])
    where = "\nTraceback (most recent call last):\n" + "".join(lines).rstrip() if lines else ""
    return f"{type(error).__name__}: {message}{where}"


def describe_death(exit_code: int) -> str:
    """Why a worker process ended, from its exit code."""
    if exit_code >= 0:
        return f"Exit: the method ended its process, with status {exit_code}."
    if exit_code == -9:
        return "Killed: the method's process was killed, most often for want of memory."
    return (
        f"Crash: the method's process died of signal {-exit_code}, {signal.strsignal(-exit_code)}."
    )
