"""Run cells on this machine's cores."""

import itertools
import os
import queue
import threading
from collections.abc import Generator, Iterator

from xaibench.results.records import Row
from xaibench.runner.plan import Cell, Plan
from xaibench.runner.worker import Worker


def available_cores() -> int:
    """The cores that this process may use, which on a shared machine is not all of them."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Backlog:
    """The batches that no worker has taken yet."""

    def __init__(self, batches: Iterator[list[Cell]]) -> None:
        self._batches = batches
        self._lock = threading.Lock()
        self.next = next(batches, [])
        self.cells_taken = 0

    def take(self) -> list[Cell]:
        with self._lock:
            batch = self.next
            self.cells_taken += len(batch)
            self.next = next(self._batches, [])
        return batch


def run_locally(plan: Plan, batches: Iterator[list[Cell]], jobs: int) -> Generator[Row, None, None]:
    """Yield rows as they finish. Closing the generator ends every worker."""
    first = list(itertools.islice(batches, jobs))
    backlog = _Backlog(itertools.chain(first, batches))
    finished: queue.SimpleQueue[Row | BaseException] = queue.SimpleQueue()
    workers = [Worker(plan) for _ in first]
    threads = [
        threading.Thread(target=_feed, args=(worker, backlog, finished), daemon=True)
        for worker in workers
    ]
    try:
        for thread in threads:
            thread.start()
        for cells_done in itertools.count():
            if not backlog.next and cells_done == backlog.cells_taken:
                break
            if isinstance(result := finished.get(), BaseException):
                raise result
            yield result
    finally:
        for worker in workers:
            worker.interrupt()
        for thread in filter(threading.Thread.is_alive, threads):
            thread.join()


def _feed(
    worker: Worker, backlog: _Backlog, finished: queue.SimpleQueue[Row | BaseException]
) -> None:
    with worker:
        try:
            while upcoming := backlog.next:
                # Warming up before taking the batch means that no run waits for a late worker.
                for cell in upcoming:
                    worker.prepare(cell.method)
                for cell in backlog.take():
                    finished.put(worker.run(cell))
        except BaseException as error:
            finished.put(error)
