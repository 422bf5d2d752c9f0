"""Run cells on this machine: in workers, or in the caller's own process."""

import contextlib
import itertools
import os
import queue
import random
import tempfile
import threading
import warnings
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from xaibench.core.space import Space
from xaibench.results.records import REFERENCE, Row
from xaibench.runner.cells import CellRunner
from xaibench.runner.failures import is_out_of_memory
from xaibench.runner.plan import Cell, Plan, batches_by_method
from xaibench.runner.worker import Keys, Outcome, Worker

# A pool runs the cells that it is given, and yields their outcomes as they finish.
Pool = Callable[[Sequence[Cell]], Iterator[Outcome]]


def available_cores() -> int:
    """The cores that this process may use, which on a shared machine is not all of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_cells(
    plan: Plan, cells: Iterable[Cell], jobs: int, keys: Keys | None = None
) -> Generator[Row, None, None]:
    """Yield the rows of any cells as they finish, and store nothing. Closing it ends the workers.

    Calls that are given the same ``keys`` work out each slow key only once.
    """
    with LocalPool(plan.portable(), jobs, {} if keys is None else keys) as pool:
        yield from (outcome.row for outcome in pool(list(cells)) if outcome.row)


class LocalPool:
    """Up to ``jobs`` workers, each fed by a thread.

    Taking up a method costs a worker its import. So a worker stays with one until it has no cells
    left, and then turns to the method that has the fewest workers.
    """

    def __init__(self, plan: Plan, jobs: int, keys: Keys) -> None:
        self._plan, self._jobs, self._keys = plan, jobs, keys
        self._threads: dict[Worker, threading.Thread] = {}
        self._waiting: dict[str, deque[list[Cell]]] = {}
        self._busy_with: dict[Worker, str] = {}
        self._changed, self._closed = threading.Condition(), False
        self._finished: queue.SimpleQueue[tuple[Outcome, bool] | BaseException]
        self._finished = queue.SimpleQueue()

    def __enter__(self) -> "LocalPool":
        return self

    def __exit__(self, *exception: object) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._threads:
            worker.process.interrupt()
        for thread in filter(threading.Thread.is_alive, self._threads.values()):
            thread.join()

    def __call__(self, cells: Sequence[Cell]) -> Iterator[Outcome]:
        with self._changed:
            self._waiting = {name: deque(b) for name, b in batches_by_method(cells).items()}
            counts = Counter({name: len(batches) for name, batches in self._waiting.items()})
            self._changed.notify_all()
        # The reference takes no time, so beside other methods it needs no worker of its own.
        wanted = max(counts.pop(REFERENCE, 0), counts.total())
        while len(self._threads) < min(self._jobs, wanted):
            worker = Worker(self._plan, self._keys)
            self._threads[worker] = threading.Thread(target=self._feed, args=(worker,), daemon=True)
            self._threads[worker].start()
        crowded_out = []
        for _ in cells:
            if isinstance(result := self._finished.get(), BaseException):
                raise result
            outcome, beside_others = result
            if beside_others and outcome.row and is_out_of_memory(outcome.row.get("error", "")):
                crowded_out.append(outcome.cell)
            else:
                yield outcome
        # Another method may have taken the memory, so each of these gets the machine to itself.
        for cell in crowded_out:
            yield from self([cell])

    def _feed(self, worker: Worker) -> None:
        with worker:
            try:
                while upcoming := self._choose_method(worker):
                    # Preparing before taking a batch means that no run waits for a late worker.
                    worker.prepare(upcoming)
                    while batch := self._take(upcoming):
                        for cell in batch:
                            others = set(self._busy_with.copy().values()) - {cell.method}
                            self._finished.put((worker.run(cell), bool(others)))
                    worker.renew()
            except BaseException as error:
                self._finished.put(error)

    def _choose_method(self, worker: Worker) -> Cell | None:
        """Wait for work, and return a cell of the method to take up. None means that it is over."""
        with self._changed:
            self._busy_with.pop(worker, None)
            self._changed.wait_for(lambda: self._closed or any(self._waiting.values()))
            if self._closed:
                return None
            workers = Counter(self._busy_with.values())
            method = min((m for m in self._waiting if self._waiting[m]), key=workers.__getitem__)
            self._busy_with[worker] = method
            # Workers that start together each prepare a batch of their own.
            batches = self._waiting[method]
            return batches[min(workers[method], len(batches) - 1)][0]

    def _take(self, prepared: Cell) -> list[Cell]:
        """The batch that was prepared, or else the method's next, or else nothing."""
        with self._changed:
            batches = self._waiting.get(prepared.method, deque())
            first_few = itertools.islice(batches, self._jobs)
            batch = next((b for b in first_few if b[0] == prepared), batches[0] if batches else [])
            if batch:
                batches.remove(batch)
            return batch


@contextlib.contextmanager
def pool_in_this_process(plan: Plan, keys: Keys) -> Iterator[Pool]:
    """A debugger can reach these cells. Nothing contains a hang, a crash or a leak."""

    def pool(cells: Sequence[Cell]) -> Generator[Outcome, None, None]:
        for method, batches in batches_by_method(cells).items():
            runner = CellRunner(plan, method, scratch, here=True)
            with warnings.catch_warnings(), np.errstate():
                runner.load()
                with threadpool_limits(1):
                    for cell in itertools.chain.from_iterable(batches):
                        if key := runner.build(cell, keys.get(cell.space)):
                            keys[cell.space] = key
                        made, loaded = runner.attempt(cell)
                        yield Outcome(cell, runner.judge(cell, made), loaded)

    # A pool that is left half-way must still put the warnings and thread limits back.
    with _borrowing_this_process() as scratch, contextlib.ExitStack() as started:
        yield lambda cells: started.enter_context(contextlib.closing(pool(cells)))


def build_in_this_process(plan: Plan, family: str, dim: int, instance: int) -> Space:
    """One of a run's spaces, as its workers built it."""
    with _borrowing_this_process() as scratch:
        runner = CellRunner(plan, REFERENCE, scratch, here=True)
        runner.build(plan.reference_cell((family, dim, instance)), None)
    return runner.space


@contextlib.contextmanager
def _borrowing_this_process() -> Iterator[Path]:
    """Gives a scratch folder, and afterwards puts the global generators back as they were."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with tempfile.TemporaryDirectory(prefix="xaibench-") as scratch:
            yield Path(scratch)
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
