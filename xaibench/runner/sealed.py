"""A method in a sealed process: one that has never held a space, a key or an instance number.

The method gets a Problem whose model forwards each row to the real, metered Problem, which stays in
the worker. The sealed process is not trusted: it can send only rows of numbers and JSON.
"""

import contextlib
import json
import pickle
import struct
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
from pydantic import TypeAdapter

from xaibench.core.arrays import Floats
from xaibench.core.errors import BudgetExhausted, InputError
from xaibench.core.limits import MAX_VALUES
from xaibench.core.model import Access, Model
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking, check_answer
from xaibench.runner.attempt import Attempt, attempt, no_progress_bars, seed_globals
from xaibench.runner.failures import Lost, describe_death
from xaibench.runner.plugins import Plugin
from xaibench.runner.process import start_python
from xaibench.runner.supervisor import take_standard_streams

# A message from the sealed process starts with what it is, and with its count of rows or bytes.
_HEADER = struct.Struct("<cI")
_LABELS, _PROBABILITIES, _GRADIENTS, _JSON = b"l", b"p", b"g", b"j"
# A reply starts with one of these.
_ANSWERED, _RAISED = b"a", b"r"
_MAX_JSON_BYTES = 2**20
_PUBLIC = ("source", "scale", "label", "max_distance", "max_order", "budget", "access")
_ATTEMPT = TypeAdapter(Attempt)


class SealedMethod:
    """Starts the sealed process, loads a method in it, and answers its queries."""

    def __init__(self, plugin: Plugin, global_seed: int) -> None:
        # A fork would inherit this process's memory, and the spaces in it.
        self._process = start_python(__name__, own_session=False)
        assert self._process.stdin
        assert self._process.stdout
        self._from, self._to = self._process.stdout, self._process.stdin
        if refusal := self._exchange((plugin, global_seed), None):
            raise InputError(str(refusal))

    def attempt(self, problem: Problem, seed: int, global_seed: int) -> Attempt:
        public = {name: getattr(problem, name) for name in _PUBLIC}
        start = time.perf_counter()
        reply = self._exchange((public | {"seed": seed}, problem.background, global_seed), problem)
        seconds = time.perf_counter() - start
        try:
            made = _ATTEMPT.validate_python(reply)
            answer = Ranking(made["clusters"], made.get("distances"))
            check_answer(answer, problem.dim, problem.max_order)
        except ValueError:
            raise Lost("error", "Crash: the method's process sent no valid answer.") from None
        made["seconds"], made["queries"] = seconds, problem.budget - problem.remaining
        return made

    def _exchange(self, task: object, problem: Problem | None) -> object:
        """Send a task, answer queries until JSON comes back, and return that."""
        with contextlib.suppress(OSError, EOFError, ValueError, RecursionError, struct.error):
            _write(self._to, pickle.dumps(task))
            while True:
                asked, count = _HEADER.unpack(self._from.read(_HEADER.size))
                if asked == _JSON and count <= _MAX_JSON_BYTES:
                    return json.loads(self._from.read(count))
                if problem is None or asked == _JSON or count * problem.dim > MAX_VALUES:
                    break
                rows = _read(self._from, np.empty((count, problem.dim)))
                _write(self._to, _reply(problem, asked, rows))
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        raise Lost("error", describe_death(self._process.returncode))


def _reply(problem: Problem, asked: bytes, rows: Floats) -> bytes:
    try:
        if asked == _LABELS:
            return _ANSWERED + problem.predict(rows).astype(np.int64, copy=False).tobytes()
        if asked == _PROBABILITIES:
            return _ANSWERED + problem.predict_proba(rows).tobytes()
        return _ANSWERED + np.hstack(problem.proba_and_gradient(rows)).tobytes()
    except (InputError, BudgetExhausted) as error:
        return _RAISED + pickle.dumps(error)


def serve() -> None:
    """The sealed process's loop."""
    streams = take_standard_streams()

    def send(value: object) -> None:
        text = json.dumps(value).encode()
        _write(streams[1], _HEADER.pack(_JSON, len(text)) + text)

    plugin, global_seed = pickle.load(streams[0])
    with no_progress_bars(), contextlib.suppress(EOFError, BrokenPipeError):
        seed_globals(global_seed)
        try:
            method = plugin.load()
        except InputError as error:
            return send(str(error))
        send(None)
        while True:
            public, background, global_seed = pickle.load(streams[0])
            model = _forwarding(public.pop("access"), partial(_ask, *streams))
            problem = Problem(model, background=background.view, **public)
            with plugin.active():
                send(attempt(method, problem, global_seed))


def _forwarding(access: Access, ask: Callable[[bytes, Floats, Any], Any]) -> Model:
    def gradients(rows: Floats) -> tuple[Floats, Floats]:
        both = ask(_GRADIENTS, rows, np.empty((len(rows), 2 + rows.shape[1])))
        return both[:, :2].copy(), both[:, 2:].copy()

    return Model(
        lambda rows: ask(_LABELS, rows, np.empty(len(rows), np.int64)),
        lambda rows: ask(_PROBABILITIES, rows, np.empty((len(rows), 2))),
        gradients,
    ).limited_to(access)


def _ask(replies: IO[bytes], queries: IO[bytes], asked: bytes, rows: Floats, output: Any) -> Any:
    _write(queries, _HEADER.pack(asked, len(rows)) + rows.tobytes())
    if replies.read(1) == _RAISED:
        raise pickle.load(replies)
    return _read(replies, output)


def _write(stream: IO[bytes], message: bytes) -> None:
    stream.write(message)
    stream.flush()


def _read(stream: Any, array: Any) -> Any:
    if stream.readinto(array) < array.nbytes:
        raise EOFError
    return array
