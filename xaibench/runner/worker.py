"""One worker process, watched from outside, so that whatever a method does fails one cell."""

import pickle
import threading
import time
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from typing import Any

from pebble import ProcessExpired, ProcessPool

from xaibench.core.errors import InputError
from xaibench.results.records import Row, Status
from xaibench.runner import process
from xaibench.runner.cells import broken_space, failed_row
from xaibench.runner.failures import describe_death
from xaibench.runner.plan import Cell, Plan

# Time allowed, when the cell's own limit is less, to import a method or to build a space.
SET_UP_SECONDS = 600.0
# The same for a first call of a user's method, which may compile, but may also hang.
WARM_UP_SECONDS = 30.0


class _LostError(Exception):
    """The process is gone, and with it all that it had loaded."""

    def __init__(self, status: Status, reason: str, *, while_idle: bool = False) -> None:
        self.status, self.reason, self.while_idle = status, reason, while_idle


class Worker:
    """Runs the cells of a portable plan, one at a time, in a process that starts on first use.

    It is a pool of one because a larger pool cannot say which process takes a task, and a cell must
    go to one that has already imported its method and built its space.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._pool: ProcessPool | None = None
        self._lock = threading.Lock()
        self._future: Future[Any] | None = None
        self._interrupted = False
        self._ready: set[str] = set()
        self._dies_warming_up: set[str] = set()
        self._orders: dict[tuple[str, int, int], int] = {}

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def run(self, cell: Cell) -> Row:
        for _ in range(2):
            self.prepare(cell.method)
            order = self._build(cell)
            start = time.perf_counter()
            try:
                row: Row = self._call(process.call, "run", cell, limit=self._plan.settings.timeout)
            except _LostError as lost:
                row = failed_row(self._plan, cell, order, time.perf_counter() - start)
                row["status"], row["error"] = lost.status, lost.reason
                if lost.while_idle:
                    continue
            break
        return row

    def prepare(self, method: str, *, attempts: int = 2) -> None:
        """Import a method and warm it up, off the clock."""
        if method in self._ready:
            return
        try:
            if not self._ready:
                self._call(process.adopt, pickle.dumps(self._plan), limit=self._limit())
            self._call(process.call, "load", method, limit=self._limit())
        except _LostError as lost:
            if attempts == 1:
                raise InputError(f"Cannot load {method} in a worker. {lost.reason}") from None
            return self.prepare(method, attempts=1)
        if method not in self._dies_warming_up:
            least = SET_UP_SECONDS if self._plan.methods[method].built_in else WARM_UP_SECONDS
            try:
                self._call(process.call, "warm_up", method, limit=self._limit(least))
            except _LostError:
                self._dies_warming_up.add(method)
                return self.prepare(method)
        self._ready.add(method)

    def interrupt(self) -> None:
        """From any thread: make the present call, and every later one, raise CancelledError."""
        with self._lock:
            self._interrupted = True
            if self._future:
                self._future.cancel()

    def close(self) -> None:
        """End the process. A later call starts another."""
        pool, self._pool = self._pool, None
        self._ready.clear()
        self._orders.clear()
        if pool:
            pool.stop()
            pool.join()

    def _build(self, cell: Cell, *, attempts: int = 2) -> int:
        if cell.space not in self._orders:
            try:
                order = self._call(process.call, "build", cell, limit=self._limit())
            except _LostError as lost:
                if attempts == 1:
                    raise broken_space(cell, lost.reason) from None
                self.prepare(cell.method)
                return self._build(cell, attempts=1)
            self._orders = {cell.space: order}
        return self._orders[cell.space]

    def _limit(self, least: float = SET_UP_SECONDS) -> float:
        return max(least, self._plan.settings.timeout)

    def _call(self, function: Any, *arguments: object, limit: float) -> Any:
        try:
            return self._schedule(function, arguments, limit).result()
        except TimeoutError:
            lost = _LostError("timeout", f"Timeout: no answer within the limit of {limit:g} s.")
        except ProcessExpired as death:
            code = 0 if death.exitcode == process.CLEAN_EXIT else death.exitcode
            lost = _LostError("error", describe_death(code))
        except (BrokenProcessPool, process.NoPlanError):
            lost = _LostError("error", "Crash: the worker process died.", while_idle=True)
        self.close()
        raise lost

    def _schedule(self, function: Any, arguments: tuple[object, ...], limit: float) -> Future[Any]:
        with self._lock:
            if self._interrupted:
                raise CancelledError
            if self._pool is None:
                context = process.WorkerContext()
                self._pool = ProcessPool(1, initializer=process.set_up, context=context)
            try:
                self._future = self._pool.schedule(function, arguments, timeout=limit)
            except RuntimeError as error:
                raise BrokenProcessPool from error
            return self._future
