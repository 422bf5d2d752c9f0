"""Runs cells in a worker process, so that whatever a method does costs it one cell at most."""

import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from xaibench.core.errors import InputError
from xaibench.core.ground_truth import KnownKey
from xaibench.results.records import Row
from xaibench.runner.attempt import Attempt
from xaibench.runner.cells import CellRunner, broken_space, load_shared_code
from xaibench.runner.failures import Lost, is_out_of_memory
from xaibench.runner.loaded import Loaded
from xaibench.runner.plan import Cell, Plan, SpaceName
from xaibench.runner.process import SET_UP_SECONDS, Process

# The seconds allowed for a first call of a user's method, which may compile, but may also hang.
WARM_UP_SECONDS = 30.0

Keys = dict[SpaceName, KnownKey]


class Outcome(NamedTuple):
    """A finished cell. ``row`` is None if its space is left out."""

    cell: Cell
    row: Row | None
    loaded: Loaded


class Worker:
    """Runs the cells of a portable plan, one at a time. Each method gets a new process.

    Args:
        keys: Slow keys that are already known. It adds those that it works out.
    """

    def __init__(self, plan: Plan, keys: Keys) -> None:
        self._plan, self._keys = plan, keys
        self.process = Process(partial(load_shared_code, plan.libraries))
        self._scratch = tempfile.TemporaryDirectory(prefix="xaibench-", ignore_cleanup_errors=True)
        self._method: str | None = None
        self._loaded = False
        self._dies_warming_up: set[str] = set()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def run(self, cell: Cell) -> Outcome:
        made, loaded = self._attempt(cell)
        row = self._apart_from_method(cell, "judge", made)
        if is_out_of_memory(made.get("error", "")):
            self.renew()
        return Outcome(cell, row, loaded)

    def prepare(self, cell: Cell, *, retry: bool = True) -> None:
        """Build a cell's space, import its method and warm that up, all off the clock."""
        if cell.method != self._method:
            self.renew()
        self._apart_from_method(cell, "build", self._keys.get(cell.space))
        if self._loaded:
            return
        try:
            self._step("load")
        except Lost as lost:
            if not retry:
                raise InputError(f"Cannot load {cell.method} in a worker. {lost.reason}") from None
            return self.prepare(cell, retry=False)
        self._loaded = True
        if cell.method not in self._dies_warming_up:
            least = SET_UP_SECONDS if self._plan.methods[cell.method].built_in else WARM_UP_SECONDS
            try:
                self._step("warm_up", cell, least=least)
            except Lost:
                self._dies_warming_up.add(cell.method)
                self.prepare(cell)

    def renew(self) -> None:
        """End the process, and with it whatever the method has left there."""
        if self._method is not None:
            self.process.renew()
        self._method, self._loaded = None, False

    def close(self) -> None:
        self.process.close()
        self._scratch.cleanup()

    def _attempt(self, cell: Cell, *, retry: bool = True) -> tuple[Attempt, Loaded]:
        self.prepare(cell)
        start = time.perf_counter()
        try:
            made, loaded = self._step("attempt", cell, least=0)
        except Lost as lost:
            if lost.blameless and retry:
                return self._attempt(cell, retry=False)
            seconds = min(time.perf_counter() - start, self._plan.settings.timeout)
            # The count of queries is lost with the process, so the cell is charged its budget.
            made = Attempt(status=lost.status, queries=cell.budget, seconds=seconds, clusters=[])
            made["error"], loaded = lost.reason, Loaded(files={}, packages={})
        return made, loaded

    def _apart_from_method(self, cell: Cell, step: str, argument: object) -> Any:
        """Take a step that runs none of the method's code.

        It may still fail of what the method has leaked or changed. So the space is blamed only if
        the step also fails in a new process.
        """
        if self._method is not None:
            try:
                return self._space_step(cell, step, argument)
            except (Lost, InputError):
                self.renew()
        for last_try in (False, True):
            try:
                self._method = cell.method
                scratch = Path(self._scratch.name)
                self.process.call(partial(_adopt, self._plan, cell.method, scratch))
                if step != "build":
                    self._space_step(cell, "build", self._keys.get(cell.space))
                return self._space_step(cell, step, argument)
            except Lost as lost:
                self.renew()
                if last_try or lost.status == "timeout":
                    raise broken_space(cell, lost.reason) from None

    def _space_step(self, cell: Cell, step: str, argument: object) -> Any:
        result = self._step(step, cell, argument)
        # Other methods must not be scored by a key from a process that users' methods have run in.
        clean = not self._loaded or self._plan.sealed or self._plan.methods[cell.method].built_in
        if step == "build" and result and clean:
            self._keys[cell.space] = result
        return result

    def _step(self, step: str, *arguments: object, least: float = SET_UP_SECONDS) -> Any:
        limit = max(least, self._plan.settings.timeout)
        try:
            return self.process.call(partial(_take_step, step, *arguments), limit)
        except Lost:
            self._method, self._loaded = None, False
            raise


# The rest runs in the worker process.
_runner: CellRunner | None = None


def _adopt(plan: Plan, method: str, scratch: Path) -> None:
    global _runner
    _runner = CellRunner(plan, method, scratch)


def _take_step(step: str, *arguments: object) -> Any:
    return getattr(_runner, step)(*arguments)
