"""What the tests of the runner and of its commands share."""

import json
import subprocess
import sys
import textwrap
import time

import psutil

XAIBENCH = [sys.executable, "-m", "xaibench"]


def xaibench(*arguments, cwd=None, **options):
    command = [*XAIBENCH, *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=300, **options)


def write(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(source))
    return path


def timeless(rows):
    return [{name: value for name, value in row.items() if name != "seconds"} for row in rows]


def stored(folder):
    return timeless(map(json.loads, (folder / "results.jsonl").read_text().splitlines()))


def count_lines(folder):
    path = folder / "results.jsonl"
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.02)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
