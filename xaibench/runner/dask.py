"""Run cells on Dask's workers.

A Dask task hands its cells to a worker process like those of a local run. So time limits hold, and
a method that crashes takes no Dask worker with it.
"""

import contextlib
import itertools
import logging
import pickle
import threading
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version

from xaibench.core.errors import InputError, require_extra
from xaibench.runner.failures import Stopped
from xaibench.runner.local import Pool
from xaibench.runner.plan import Cell, Plan, batches_by_method
from xaibench.runner.worker import Keys, Outcome, Worker

CONNECT_SECONDS = 10
# A worker process ends after this long with no task, in case the client died without a word.
IDLE_SECONDS = 60.0
_TASKS_IN_FLIGHT = 1024


class _Lease:
    """A worker process that one thread of a Dask worker keeps between the tasks of one run."""

    def __init__(self, plan: Plan) -> None:
        self._keys: Keys = {}
        self.worker = Worker(plan, self._keys)
        self._in_use = threading.Lock()
        self._idle = threading.Timer(IDLE_SECONDS, self.rest)

    def run(self, batch: list[Cell], keys: Keys) -> tuple[list[Outcome], Keys]:
        self._idle.cancel()
        with self._in_use:
            self._keys.clear()
            self._keys.update(keys)
            try:
                return [self.worker.run(cell) for cell in batch], dict(self._keys)
            finally:
                self._idle = threading.Timer(IDLE_SECONDS, self.rest)
                self._idle.daemon = True
                self._idle.start()

    def rest(self) -> None:
        with self._in_use:
            self._idle.cancel()
            self.worker.renew()
            self.worker.process.close()


_leases: dict[tuple[str, int], _Lease] = {}


@contextlib.contextmanager
def dask_pool(plan: Plan, address: str, keys: Keys) -> Iterator[Pool]:
    """Connect to a scheduler. Leaving the context frees its workers."""
    require_extra("A Dask scheduler", "dask", "distributed")
    from distributed import Client, KilledWorker, as_completed

    def pool(cells: Sequence[Cell]) -> Iterator[Outcome]:
        tasks = (
            client.submit(_run_batch, run_id, shared, batch, key, pure=False)
            for batch in itertools.chain.from_iterable(batches_by_method(cells).values())
            for key in [{batch[0].space: keys[batch[0].space]} if batch[0].space in keys else {}]
        )
        try:
            running = as_completed(itertools.islice(tasks, _TASKS_IN_FLIGHT), loop=client.loop)
            for task in running:
                outcomes, found = task.result()
                keys.update(found)
                yield from outcomes
                running.update(itertools.islice(tasks, 1))
        except KilledWorker as error:
            raise Stopped(
                f"Dask keeps losing workers. Is xaibench installed on each? {error}"
            ) from None
        except Exception as error:
            if client.status == "running" and not isinstance(error, CancelledError | OSError):
                raise
            # Dask would log a traceback as it gives up reconnecting.
            log = logging.getLogger("distributed.client")
            was_disabled, log.disabled = log.disabled, True
            client.close()
            log.disabled = was_disabled
            raise Stopped(f"The Dask scheduler at {address} was lost.") from None

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    run_id = uuid.uuid4().hex
    with client:
        # As a task's result the plan is sent once, and outlives the loss of any Dask worker.
        shared = client.submit(_unpack, pickle.dumps(plan), version("xaibench"), pure=False)
        try:
            yield pool
        finally:
            if client.status == "running":
                with contextlib.suppress(OSError):
                    client.cancel([shared])
                    client.run(_release, run_id, on_error="ignore")


def _unpack(pickled_plan: bytes, release: str) -> Plan:
    if version("xaibench") != release:
        raise InputError(
            f"Dask's workers have xaibench {version('xaibench')}: install {release} on them."
        )
    plan: Plan = pickle.loads(pickled_plan)
    return plan


def _run_batch(
    run_id: str, plan: Plan, batch: list[Cell], keys: Keys
) -> tuple[list[Outcome], Keys]:
    holder = run_id, threading.get_ident()
    if holder not in _leases:
        _leases[holder] = _Lease(plan)
    return _leases[holder].run(batch, keys)


def _release(run_id: str) -> None:
    for holder in [holder for holder in list(_leases) if holder[0] == run_id]:
        lease = _leases.pop(holder)
        lease.worker.process.interrupt()
        lease.rest()
        lease.worker.close()
