import functools
import json
import os
import signal
import subprocess
import sys

import psutil
import pytest

from tests.runner.helpers import (
    XAIBENCH,
    count_lines,
    is_gone,
    stored,
    wait_until,
    write,
    xaibench,
)

MISBEHAVING = """
    import atexit, ctypes, os, signal, sys, time
    import numpy as np, xaibench as xb

    print("noise at import")
    ctypes.CDLL(None).printf(b"noise from C")
    atexit.register(print, "noise at exit")

    def at_d_16(act):
        def method(problem):
            print("noise")
            os.write(1, b"noise")
            return act(problem) if problem.dim == 16 else xb.Ranking([])
        return method

    methods = {name: at_d_16(act) for name, act in {
        "raises": lambda p: 1 / 0,
        "hangs": lambda p: time.sleep(600),
        "segfaults": lambda p: ctypes.string_at(0),
        "exits": lambda p: sys.exit(0),
        "killed": lambda p: os.kill(os.getpid(), signal.SIGKILL),
        "overspends": lambda p: p.predict(np.zeros((p.budget + 1, p.dim))),
        "bare": lambda p: np.ones(p.dim),
        "nan": lambda p: xb.Ranking.from_slopes(p, np.full(p.dim, np.nan)),
        "classes": lambda p: xb.Ranking.from_attributions(p, np.ones((1, 16, 2)), [p.source]),
        "narrow": lambda p: xb.Ranking(["+-"]),
    }.items()}
"""
FAILURES = {
    "raises": ("error", "ZeroDivisionError"),
    "hangs": ("timeout", "limit of 1 s"),
    "segfaults": ("error", "Segmentation fault"),
    "exits": ("error", "SystemExit"),
    "killed": ("error", "memory"),
    "overspends": ("over-budget", "problem.remaining"),
    "bare": ("invalid", "Ranking.from_slopes"),
    "nan": ("invalid", "NaN"),
    "classes": ("invalid", "values[..., 1]"),
    "narrow": ("invalid", "16"),
}


def test_every_misbehaviour_fails_one_cell_and_leaves_a_whole_table(tmp_path):
    write(tmp_path / "bad.py", MISBEHAVING)
    options = "--families funnel --dims 2,16 --instances 1 --timeout 1 --format json --out out"
    done = xaibench("run", "bad.py:methods", "random", *options.split(), cwd=tmp_path)
    assert done.returncode == 1
    table = {row["method"]: row for row in json.loads(done.stdout)["rows"]}
    assert list(table) == [*FAILURES, "random", "empty"]
    failed = {row["method"]: row for row in stored(tmp_path / "out") if row["status"] != "ok"}
    assert failed.keys() == FAILURES.keys()
    for name, (status, words) in FAILURES.items():
        assert (table[name]["failures"], table[name]["16"]) == (1, 1)
        assert table[name]["2"] == table["empty"]["2"]
        assert failed[name]["status"] == status
        assert words in failed[name]["error"]
        assert failed[name]["error"] in done.stderr
    assert '"raises": lambda p: 1 / 0' in failed["raises"]["error"]
    assert "cells.py" not in failed["raises"]["error"]


STALLING = """
    import os, pathlib, re, subprocess, numpy as np, xaibench as xb
    def method(problem):
        if os.environ.get("STALL") and problem.dim == 16:
            subprocess.Popen(["sleep", "600"])
            pathlib.Path("stalled").touch()
            re.match("(a+)+b", "a" * 99)  # Never ends, and never lets go of the GIL.
        return xb.Ranking.from_slopes(problem, np.random.normal(size=problem.dim))
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_process_and_resumes_to_the_same_results(
    tmp_path, monkeypatch, stop
):
    write(tmp_path / "m.py", STALLING)
    arguments = ["run", "m.py:method", "--families=plane", "--dims=2,4,16", "--instances=2"]
    with monkeypatch.context() as patch:
        patch.setenv("STALL", "1")
        run = subprocess.Popen(
            [*XAIBENCH, *arguments, "--out=out", "--jobs=2"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            text=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    wait_until(lambda: (tmp_path / "stalled").exists() and count_lines(tmp_path / "out"))
    family = psutil.Process(run.pid).children(recursive=True)
    assert "sleep" in [process.name() for process in family]
    run.send_signal(stop)
    _, stderr = run.communicate(timeout=60)
    wait_until(lambda: all(map(is_gone, family)), seconds=10)
    if stop == signal.SIGINT:
        assert run.returncode == 130
        assert "--resume" in stderr
        assert "Traceback" not in stderr

    assert 0 < count_lines(tmp_path / "out") < 12
    assert xaibench(*arguments, "--out=out", "--resume", cwd=tmp_path).returncode == 0
    assert xaibench(*arguments, "--out=whole", "--jobs=0", cwd=tmp_path).returncode == 0
    assert stored(tmp_path / "out") == stored(tmp_path / "whole")


def test_a_ladder_on_a_family_from_a_file(tmp_path):
    source = """
        import numpy as np, xaibench as xb
        class Wall(xb.Space):
            def flips(self, offsets):
                from neighbour import HEIGHT
                return offsets[:, 0] > HEIGHT
        def wall(dim, instance): return Wall(np.full(dim, instance))
    """
    write(tmp_path / "lab" / "mine.py", source)
    write(tmp_path / "lab" / "neighbour.py", "HEIGHT = 1")
    options = "--families lab/mine.py:wall --dims 3 --instances 1000:1002 --budget-per-dim 10,100"
    done = xaibench("run", "dfest,random", *options.split(), "--by=budget", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    assert "2 spaces of wall" in done.stdout
    assert ["method", "10·d", "100·d"] in [line.split() for line in done.stdout.splitlines()]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lim", "choose from"),
        ("--dims 2,x", "whole numbers"),
        ("--instances 1-5", "1000:1020"),
        ("--seed 0,x", "whole numbers"),
        ("--score auc", "choose from loss"),
        ("--format xml", "table, markdown, latex, html, csv, json"),
    ],
)
def test_a_wrong_call_is_one_sentence_and_status_2(arguments, message):
    done = xaibench("run", *arguments.split())
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_lock_that_a_method_leaves_behind_raises_no_alarm(tmp_path):
    source = """
        import multiprocessing, xaibench as xb

        locks = []

        def locking(problem):
            locks.append(multiprocessing.RLock())
            return xb.Ranking([])
    """
    file = write(tmp_path / "locking.py", source)
    done = xaibench("run", f"{file}:locking", "--dims", "2", "--instances", "1")
    assert (done.returncode, done.stderr) == (0, "")


def test_seeds_scores_and_the_leaderboard_in_utf_8_whatever_the_locale():
    options = "--families plane --dims 4 --instances 2 --seed 0,1 --jobs 0 --format markdown"
    options += " --against leaderboard --kind search --score first_regret"
    done = subprocess.run(
        [*XAIBENCH, "run", "dfest", *options.split()],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
    )
    table = done.stdout.decode("utf-8")
    assert done.returncode == 0
    assert all(words in table for words in ("First regret", "100·d", "| rays "))
    assert "| lime " not in table


@pytest.mark.skipif(sys.platform == "win32", reason="It needs a limit on the size of a file.")
def test_a_full_disk_gives_a_sentence_and_the_way_to_resume(tmp_path):
    import resource

    arguments = ["run", "random", "--dims=4", "--instances=8", "--jobs=0", "--out=out"]
    assert xaibench(*arguments, "--out=whole", cwd=tmp_path).returncode == 0
    limit = functools.partial(resource.setrlimit, resource.RLIMIT_FSIZE, (9000, 9000))
    done = xaibench(*arguments, cwd=tmp_path, preexec_fn=limit)
    assert (done.returncode, done.stderr.count("\n")) == (3, 2)
    assert "--resume" in done.stderr
    assert {file.name for file in (tmp_path / "out").iterdir()} == {"results.jsonl", "run.json"}
    assert xaibench(*arguments, "--resume", cwd=tmp_path).returncode == 0
    assert stored(tmp_path / "out") == stored(tmp_path / "whole")
