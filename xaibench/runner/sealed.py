"""A method in a sealed process: one that has never held a space, a key or an instance number.

The method gets a Problem whose model forwards each row to the worker, which keeps the real model
and its own count of the rows. The sealed process is not trusted: it can send only numbers and JSON.

Some methods send one row at a time, so the two loops that pass rows do as little as they can.
"""

import contextlib
import json
import os
import pickle
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import psutil
from pydantic import TypeAdapter

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError
from xaibench.core.model import Model
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking, check_answer
from xaibench.core.space import Space
from xaibench.runner.attempt import Attempt, attempt, no_progress_bars, seed_globals
from xaibench.runner.failures import Lost, describe_death
from xaibench.runner.plugins import Plugin
from xaibench.runner.process import start_python
from xaibench.runner.supervisor import take_standard_streams

# Every message starts with what it is, and with how many bytes follow.
_HEADER = struct.Struct("<II")
_LABELS, _PROBABILITIES, _GRADIENTS, _JSON, _PICKLE = range(5)
_MAX_JSON_BYTES = 2**20
_PUBLIC = ("source", "scale", "label", "max_distance", "max_order", "background", "access")
_ATTEMPT = TypeAdapter(Attempt)


class SealedMethod:
    """Starts the sealed process, loads a method in it, and answers its queries."""

    def __init__(self, plugin: Plugin, global_seed: int) -> None:
        # A fork would inherit this process's memory, and the spaces in it.
        self._process = start_python(__name__, own_session=False)
        assert self._process.stdin
        assert self._process.stdout
        self._from, self._to = self._process.stdout.fileno(), self._process.stdin.fileno()
        with self._distrusting():
            _send(self._to, _PICKLE, pickle.dumps((plugin, global_seed)))
            refusal, _ = self._answer_queries({}, dim=1, budget=0)
        if refusal:
            raise InputError(str(refusal))

    def attempt(self, space: Space, budget: int, seed: int, global_seed: int) -> Attempt:
        public = {name: getattr(space, name) for name in _PUBLIC} | {"budget": budget, "seed": seed}
        with self._distrusting(), _on_one_core(self._process.pid):
            _send(self._to, _PICKLE, pickle.dumps((public, global_seed)))
            start = time.perf_counter()
            reply, queries = self._answer_queries(_offered(space.black_box), space.dim, budget)
            made = _ATTEMPT.validate_python(reply)
            made["seconds"], made["queries"] = time.perf_counter() - start, queries
            answer = Ranking(made["clusters"], made.get("distances"))
            check_answer(answer, space.dim, space.max_order)
        return made

    def _answer_queries(
        self, offered: dict[int, Callable[[Floats], Any]], dim: int, budget: int
    ) -> tuple[object, int]:
        """Answer until JSON comes. Return that, and the count of the rows that were answered."""
        source, sink, row_bytes, spent = self._from, self._to, 8 * dim, 0
        one_row = np.empty((1, dim))
        row_buffer = one_row.data.cast("B")
        while True:
            message = os.read(source, _HEADER.size + row_bytes)
            asked, size = _HEADER.unpack_from(message)
            if size > (_MAX_JSON_BYTES if asked == _JSON else (budget - spent) * row_bytes):
                raise Lost("over-budget", "BudgetExhausted: it sent more than it is allowed.")
            if asked == _JSON:
                return json.loads(_rest(source, message, size)), spent
            if size == row_bytes == len(message) - _HEADER.size:
                rows, row_buffer[:] = one_row, message[_HEADER.size :]
            else:
                rows = np.frombuffer(_rest(source, message, size)).reshape(-1, dim)
            try:
                output = offered[asked](rows).tobytes()
            except InputError as error:
                _send(sink, _PICKLE, pickle.dumps(error))
            else:
                spent += len(rows)
                _send(sink, asked, output)

    @contextlib.contextmanager
    def _distrusting(self) -> Iterator[None]:
        """A message that makes no sense ends the sealed process, and fails the cell."""
        try:
            yield
        except (OSError, EOFError, KeyError, ValueError, RecursionError, struct.error):
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            raise Lost("error", describe_death(self._process.returncode)) from None


def _offered(model: Model) -> dict[int, Callable[[Floats], Any]]:
    offered: dict[int, Callable[[Floats], Any]] = {
        _LABELS: lambda rows: model.labels(rows).astype(np.int64, copy=False),
        _PROBABILITIES: model.probabilities_or_labels,
    }
    if gradients := model.gradients:
        offered[_GRADIENTS] = lambda rows: np.hstack(gradients(rows))
    return offered


@contextlib.contextmanager
def _on_one_core(other: int) -> Iterator[None]:
    """The two processes take turns, and waking one on another core takes several times longer."""
    if sys.platform != "linux":
        yield
        return
    allowed, core = os.sched_getaffinity(0), {psutil.Process().cpu_num()}
    try:
        for pid in (0, other):
            with contextlib.suppress(OSError):
                os.sched_setaffinity(pid, core)
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def serve() -> None:
    """The sealed process's loop."""
    streams = take_standard_streams()
    source, sink = (stream.fileno() for stream in streams)

    def receive() -> Any:
        header = os.read(source, _HEADER.size)
        return pickle.loads(_rest(source, header, _HEADER.unpack(header)[1]))

    plugin, global_seed = receive()
    with no_progress_bars(), contextlib.suppress(EOFError, BrokenPipeError, struct.error):
        seed_globals(global_seed)
        try:
            method = plugin.load()
        except InputError as error:
            return _send(sink, _JSON, json.dumps(str(error)).encode())
        _send(sink, _JSON, b"null")
        while True:
            public, global_seed = receive()
            model = _forwarding(source, sink, len(public["source"])).limited_to(
                public.pop("access")
            )
            problem = Problem(model, background=public.pop("background").view, **public)
            with plugin.active():
                _send(sink, _JSON, json.dumps(attempt(method, problem, global_seed)).encode())


def _forwarding(source: int, sink: int, dim: int) -> Model:
    def asking(asked: int, shape: tuple[int, ...], dtype: type) -> Callable[[Floats], Any]:
        def ask(rows: Floats) -> Any:
            _send(sink, asked, rows.tobytes())
            message = os.read(source, _HEADER.size + 8 * (2 + dim))
            answered, size = _HEADER.unpack_from(message)
            content = _rest(source, message, size)
            if answered == _PICKLE:
                raise pickle.loads(content)
            return np.ndarray((len(rows), *shape), dtype, content)

        return ask

    def gradients(rows: Floats) -> tuple[Floats, Floats]:
        both = ask_gradients(rows)
        return both[:, :2].copy(), both[:, 2:].copy()

    ask_gradients = asking(_GRADIENTS, (2 + dim,), np.float64)
    return Model(asking(_LABELS, (), np.int64), asking(_PROBABILITIES, (2,), np.float64), gradients)


def _send(sink: int, what: int, content: bytes) -> None:
    message: bytes | memoryview = _HEADER.pack(what, len(content)) + content
    while (written := os.write(sink, message)) < len(message):
        message = memoryview(message)[written:]


def _rest(source: int, start: bytes, size: int) -> bytearray:
    """The content of a message whose start has been read."""
    content = bytearray(start[_HEADER.size :])
    while len(content) < size:
        if not (more := os.read(source, min(size - len(content), 2**16))):
            raise EOFError
        content += more
    return content
