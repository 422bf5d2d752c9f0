"""Make calls in another process, under a time limit."""

import contextlib
import json
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from xaibench.core.errors import InputError
from xaibench.runner.failures import Lost, Stopped
from xaibench.runner.supervisor import end_with_descendants

# The seconds allowed to import a method, to build a space or to score an answer.
SET_UP_SECONDS = 600.0

_ENVIRONMENT = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    # A method that loops over a set of strings must meet them in the same order in every worker.
    "PYTHONHASHSEED": "0",
}
# Workers end by a kill, which leaves a lock such as tqdm's for Python's resource tracker to free.
# It does so with a warning, which would only alarm.
_QUIET_TRACKER = "-Wignore:resource_tracker"


def start_python(module: str, *, own_session: bool) -> subprocess.Popen[bytes]:
    """Run a module's ``serve()`` in a new interpreter that has this one's path and one thread."""
    code = (
        f"import sys; sys.path[:] = sys.argv[1:]; del sys.argv[1:]; import {module} as m; m.serve()"
    )
    return subprocess.Popen(
        [sys.executable, _QUIET_TRACKER, "-c", code, *map(str, sys.path)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=os.environ | _ENVIRONMENT,
        start_new_session=own_session,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


class Process:
    """A worker process, reached through its supervisor. It starts on the first call.

    Args:
        warm_up: Loads what is needed by all the workers that follow one another here. It runs in
            the supervisor, so it must run none of the user's code.
    """

    def __init__(self, warm_up: Callable[[], None] | None = None) -> None:
        self._warm_up = warm_up and pickle.dumps(warm_up)
        self._supervisor: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._interrupted = self._busy = False

    def call(self, function: Callable[[], object], limit: float = SET_UP_SECONDS) -> Any:
        """Return what a function returns there. That travels as JSON, so it cannot carry code.

        Raises:
            InputError: If the function does.
            Lost: If it raises anything else, takes too long or ends its process.
        """
        supervisor = self._begin_call()
        assert supervisor.stdout
        try:
            _send(supervisor, (pickle.dumps(function), limit))
            ending, value = json.loads(pickle.load(supervisor.stdout))
        except (EOFError, OSError, TypeError, ValueError, pickle.UnpicklingError):
            self.close()
            if self._interrupted:
                raise CancelledError from None
            raise Lost("error", "Crash: the worker process was lost.", blameless=True) from None
        self._busy = False
        if ending == "done":
            return value
        if ending in ("refused", "stopped"):
            raise (InputError if ending == "refused" else Stopped)(value)
        self.renew()
        raise Lost(ending, value)

    def renew(self) -> None:
        """End the worker. The next call gets a new one."""
        if self._supervisor:
            with contextlib.suppress(OSError):
                _send(self._supervisor, (None, 0))

    def interrupt(self) -> None:
        """From any thread: make the present call, and every later one, raise CancelledError."""
        with self._lock:
            self._interrupted = True
            if self._supervisor and self._busy:
                end_with_descendants(self._supervisor.pid)

    def close(self) -> None:
        """End the worker and its supervisor. A later call starts others."""
        with self._lock:
            supervisor, self._supervisor = self._supervisor, None
        if supervisor:
            with contextlib.suppress(OSError), supervisor:
                if self._busy:
                    end_with_descendants(supervisor.pid)
                else:
                    _send(supervisor, None)

    def _begin_call(self) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._interrupted:
                raise CancelledError
            self._busy = True
            if self._supervisor is None:
                # In a session of its own, Ctrl-C reaches it only through us.
                self._supervisor = start_python("xaibench.runner.supervisor", own_session=True)
                _send(self._supervisor, (os.getpid(), self._warm_up))
            return self._supervisor


def _send(supervisor: subprocess.Popen[bytes], message: object) -> None:
    assert supervisor.stdin
    pickle.dump(message, supervisor.stdin)
    supervisor.stdin.flush()
