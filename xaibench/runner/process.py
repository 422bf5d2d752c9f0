"""How a worker process starts and ends. This module is the first thing that it imports."""

import contextlib
import faulthandler
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, MutableMapping
from multiprocessing import resource_tracker
from multiprocessing.context import SpawnContext, SpawnProcess
from types import ModuleType
from typing import Any

_ENVIRONMENT = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    # A method that loops over a set of strings must meet them in the same order in every worker.
    "PYTHONHASHSEED": "0",
}
# pebble takes status 0 for a worker's retirement, and would wait for its cell until the time limit.
CLEAN_EXIT = 256

_starting = threading.Lock()
_runner: Any = None


class WorkerProcess(SpawnProcess):
    def start(self) -> None:
        # Dask's workers are daemons, which multiprocessing bars from having children lest they
        # be orphaned. Ours die with their parent.
        parent = multiprocessing.current_process()
        # With __main__ hidden, the worker does not run the user's script again.
        blank_main = {"__main__": ModuleType("__main__")}
        with _starting, _patched(os.environ, _ENVIRONMENT), _patched(sys.modules, blank_main):
            daemon, parent.daemon = parent.daemon, False
            try:
                super().start()
            finally:
                parent.daemon = daemon

    def terminate(self) -> None:
        """End the worker at once, with any processes that its method started."""
        if sys.platform != "win32" and self.pid and self.is_alive():
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
        self.kill()

    @property
    def exitcode(self) -> int | None:
        code = super().exitcode
        return CLEAN_EXIT if code == 0 else code


class WorkerContext(SpawnContext):
    Process = WorkerProcess

    def __init__(self) -> None:
        # Workers end by a kill, which leaves a lock such as tqdm's for Python's resource tracker to
        # free. It does so with a warning, which would only alarm.
        if sys.platform != "win32":
            with _starting, _patched(os.environ, {"PYTHONWARNINGS": "ignore:resource_tracker"}):
                resource_tracker.ensure_running()


def set_up() -> None:
    """Run in each new worker."""
    os.dup2(2, 1)  # Standard output belongs to the results.
    sys.stdout = sys.stderr
    faulthandler.enable()
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    parent = multiprocessing.parent_process()
    assert parent is not None
    if sys.platform == "win32":
        threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    else:
        # The pipe closes when the parent dies or drops this worker, and the shell then kills the
        # worker's process group. A thread could not do that while a method holds the GIL.
        os.setsid()
        subprocess.Popen(["/bin/sh", "-c", "read _; kill -s KILL 0"], stdin=parent.sentinel)


def adopt(pickled_plan: bytes) -> None:
    from xaibench.runner.cells import CellRunner

    global _runner
    _runner = CellRunner(pickle.loads(pickled_plan), in_worker=True)


def call(step: str, argument: object) -> Any:
    """Call a method of this worker's ``CellRunner``."""
    if _runner is None:
        raise NoPlanError
    return getattr(_runner, step)(argument)


class NoPlanError(Exception):
    """The pool replaced a worker between two steps."""


def _exit_after(parent: multiprocessing.process.BaseProcess) -> None:
    parent.join()
    os._exit(1)


@contextlib.contextmanager
def _patched(mapping: MutableMapping[str, Any], values: dict[str, Any]) -> Iterator[None]:
    before = {key: mapping[key] for key in values if key in mapping}
    mapping.update(values)
    try:
        yield
    finally:
        for key in values.keys() - before.keys():
            del mapping[key]
        mapping.update(before)
