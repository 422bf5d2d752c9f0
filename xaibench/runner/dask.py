"""Run cells on a Dask cluster.

A Dask task hands its batch to a worker process like those of a local run. So time limits hold, and
a method that crashes takes no Dask worker with it.
"""

import contextlib
import itertools
import pickle
import threading
import uuid
from collections.abc import Generator, Iterator
from importlib.metadata import version

from xaibench.core.errors import InputError, require_extra
from xaibench.results.records import Row
from xaibench.runner.plan import Cell, Plan
from xaibench.runner.worker import Worker

CONNECT_SECONDS = 10
# A worker process ends after this long with no task, in case the client died without a word.
IDLE_SECONDS = 60.0
_TASKS_IN_FLIGHT = 1024


class _Lease:
    """A worker process that one thread of a Dask worker keeps between the tasks of one run."""

    def __init__(self, plan: Plan) -> None:
        self.worker = Worker(plan)
        self._in_use = threading.Lock()
        self._idle = threading.Timer(IDLE_SECONDS, self.close)

    def run(self, batch: list[Cell]) -> list[Row]:
        self._idle.cancel()
        with self._in_use:
            try:
                return [self.worker.run(cell) for cell in batch]
            finally:
                self._idle = threading.Timer(IDLE_SECONDS, self.close)
                self._idle.daemon = True
                self._idle.start()

    def close(self) -> None:
        with self._in_use:
            self._idle.cancel()
            self.worker.close()


_leases: dict[tuple[str, int], _Lease] = {}


def run_on_dask(
    plan: Plan, batches: Iterator[list[Cell]], address: str
) -> Generator[Row, None, None]:
    """Yield rows as their batches finish. Closing the generator frees the cluster."""
    require_extra("A Dask scheduler", "dask", "distributed")
    from distributed import Client, KilledWorker, as_completed

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    run_id = uuid.uuid4().hex
    with client:
        # As a task's result the plan is sent once, and outlives the loss of any Dask worker.
        shared = client.submit(_unpack, pickle.dumps(plan), version("xaibench"), pure=False)
        tasks = (client.submit(_run_batch, run_id, shared, batch, pure=False) for batch in batches)
        running = as_completed(itertools.islice(tasks, _TASKS_IN_FLIGHT), loop=client.loop)
        try:
            for task in running:
                yield from task.result()
                running.update(itertools.islice(tasks, 1))
        except KilledWorker as error:
            raise InputError(
                f"The cluster keeps losing workers. Is xaibench installed on each? {error}"
            ) from None
        finally:
            with contextlib.suppress(OSError):
                client.cancel([shared])
                client.run(_release, run_id, on_error="ignore")


def _unpack(pickled_plan: bytes, release: str) -> Plan:
    if version("xaibench") != release:
        raise InputError(
            f"The cluster has xaibench {version('xaibench')}: install {release} on it."
        )
    plan: Plan = pickle.loads(pickled_plan)
    return plan


def _run_batch(run_id: str, plan: Plan, batch: list[Cell]) -> list[Row]:
    return _leases.setdefault((run_id, threading.get_ident()), _Lease(plan)).run(batch)


def _release(run_id: str) -> None:
    for key in [key for key in list(_leases) if key[0] == run_id]:
        lease = _leases.pop(key)
        lease.worker.interrupt()
        lease.close()
