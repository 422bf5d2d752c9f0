"""The process that starts, times and ends a worker: the process in which users' code runs.

A supervisor runs none of that code itself. So it can always act, whatever the worker is doing, and
each new worker starts clean. On Linux a worker is a fork of it, with its libraries already loaded.
"""

import contextlib
import faulthandler
import gc
import json
import math
import multiprocessing
import os
import pickle
import signal
import sys
from multiprocessing.connection import Connection
from typing import BinaryIO

import psutil

from xaibench.core.errors import InputError
from xaibench.runner.failures import Lost, Stopped, describe, describe_death

# Forking is not safe on macOS, and Windows has none.
_START_METHOD = "fork" if sys.platform == "linux" else "spawn"
# Time is counted in slices, so that a jump of any clock, or a laptop's sleep, uses up only one.
_SLICE_SECONDS = 0.1


def serve() -> None:
    """Pass each call that comes on standard input to the worker, and its reply back.

    A request is a pickled call and its time limit. One with no call ends the worker, and None ends
    this process too.
    """
    requests, replies = take_standard_streams()
    worker = None
    with contextlib.suppress(EOFError, BrokenPipeError, psutil.NoSuchProcess):
        pid, warm_up = pickle.load(requests)
        client = psutil.Process(pid)
        if warm_up and _START_METHOD == "fork":
            # If this fails, so will the first worker, which can report it.
            with contextlib.suppress(Exception):
                pickle.loads(warm_up)()
            gc.freeze()  # Or each worker's collector would visit, and so copy, all that is loaded.
        while request := pickle.load(requests):
            call, limit = request
            if call:
                worker = worker or _Worker(client, requests, replies)
                pickle.dump(worker.ask(call, limit), replies)
                replies.flush()
            elif worker:
                worker.end()
                worker = None
    if worker:
        worker.end()
    os._exit(0)


def take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Keep standard input and output for messages. What is printed goes to standard error."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    faulthandler.enable()
    return streams


def end_with_descendants(pid: int) -> None:
    """Kill a process, and all that it has started."""
    family = []
    with contextlib.suppress(psutil.Error):
        family.append(psutil.Process(pid))
        family[0].suspend()  # So that it starts no more.
        family += family[0].children(recursive=True)
    # A process that has died has no children any more, but they are still in its group.
    if sys.platform != "win32":
        for leader in {pid, *(member.pid for member in family)}:
            with contextlib.suppress(OSError):
                os.killpg(leader, signal.SIGKILL)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()


class _Worker:
    def __init__(self, client: psutil.Process, *streams: BinaryIO) -> None:
        self._client = client
        context = multiprocessing.get_context(_START_METHOD)
        self._pipe, theirs = context.Pipe()
        inherited = (self._pipe, *streams) if _START_METHOD == "fork" else ()
        self._process = context.Process(target=_work, args=(theirs, *inherited))  # type: ignore[attr-defined]
        self._process.start()
        theirs.close()

    def ask(self, call: bytes, limit: float) -> bytes:
        with contextlib.suppress(EOFError, OSError):
            self._pipe.send_bytes(call)
            slices = math.ceil(limit / _SLICE_SECONDS)
            for _ in range(slices):
                if self._pipe.poll(limit / slices):
                    return self._pipe.recv_bytes()
                if not self._client.is_running() or self._client.status() == psutil.STATUS_ZOMBIE:
                    raise psutil.NoSuchProcess(self._client.pid)
                if not self._process.is_alive():
                    break
            else:
                return _encoded("timeout", f"Timeout: no answer within the limit of {limit:g} s.")
        self._process.join(_SLICE_SECONDS * 10)
        return _encoded("error", describe_death(self._process.exitcode))

    def end(self) -> None:
        end_with_descendants(self._process.pid)
        self._process.join()
        self._pipe.close()


def _work(pipe: Connection, *inherited: Connection | BinaryIO) -> None:
    """The worker's loop: make each call, and reply in JSON with how it ended and what it gave."""
    for stream in inherited:
        stream.close()
    if sys.platform != "win32":
        os.setsid()
    sys.stdout, pid = sys.stderr, os.getpid()
    while True:
        try:
            call = pipe.recv_bytes()
        except (EOFError, OSError):
            os._exit(0)
        try:
            reply = _encoded("done", pickle.loads(call)())
        except InputError as error:
            reply = _encoded("stopped" if isinstance(error, Stopped) else "refused", str(error))
        except Lost as lost:
            reply = _encoded(lost.status, lost.reason)
        except BaseException as error:
            reply = _encoded("error", describe(error))
        if os.getpid() != pid:
            os._exit(0)  # A method has forked, and let the copy return too.
        pipe.send_bytes(reply)


def _encoded(ending: str, value: object) -> bytes:
    return json.dumps([ending, value]).encode()
