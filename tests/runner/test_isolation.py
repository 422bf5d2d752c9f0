"""Nothing that one method does may reach another's cells, or the caller."""

import os
import signal
import sys
import time
import warnings

import numpy as np
import psutil
import pytest

import xaibench as xb
from tests.runner.helpers import is_gone, timeless, wait_until, write
from xaibench.runner import process

TINY = {"families": "funnel", "dims": 4, "instances": 3, "progress": False}


def by_method(results):
    return {name: list(cells["status"]) for name, cells in results.frame.groupby("method")}


def test_global_state_reaches_neither_another_method_nor_a_score_nor_the_caller(tmp_path):
    source = """
        import os, warnings, numpy as np, xaibench as xb
        warnings.simplefilter("error")
        np.seterr(all="raise")
        os.environ["MEDDLED"] = "yes"
        def meddles(problem):
            import xaibench.scoring.score
            xaibench.scoring.score.penalties = None
            return xb.Ranking(["+000"])
    """

    def suspicious(problem):
        warnings.warn("This is no error.", stacklevel=1)
        assert np.geterr()["under"] == "ignore"
        assert "MEDDLED" not in os.environ
        return xb.Ranking(["+000"])

    methods = [f"{write(tmp_path / 'm.py', source)}:meddles", suspicious]
    frame = xb.run(methods, jobs=1, **TINY | {"instances": 2}).frame
    assert set(frame["status"]) == {"ok"}
    losses = frame.groupby("method")["loss"].apply(list)
    assert losses["meddles"] == losses["suspicious"]
    assert "MEDDLED" not in os.environ


@pytest.mark.skipif(sys.platform != "linux", reason="It needs a limit on a process's memory.")
def test_a_leak_fails_neither_another_method_nor_the_family():
    def leaks(problem):
        import resource

        room = psutil.Process().memory_info().vms + 2**25
        resource.setrlimit(resource.RLIMIT_AS, (room, room))
        sys.leaked = []
        while problem.dim == 16:
            sys.leaked.append(bytearray(2**18))
        return xb.Ranking([])

    results = xb.run([leaks, "dfest"], jobs=1, **TINY | {"dims": [2, 16], "instances": 2})
    assert by_method(results)["dfest"] == by_method(results)["empty"] == ["ok"] * 4
    assert by_method(results)["leaks"] == ["ok", "ok", "error", "error"]


def test_a_cell_that_finds_no_memory_beside_another_method_is_run_again_alone(tmp_path):
    holding, starved = tmp_path / "holding", tmp_path / "starved"

    def hog(problem):
        if problem.dim == 16:
            holding.write_text(str(os.getpid()))
            wait_until(starved.exists)
        return xb.Ranking([])

    def modest(problem):
        wait_until(lambda: holding.exists() and holding.read_text())
        if problem.dim == 16 and not starved.exists():
            starved.touch()
            raise MemoryError
        assert problem.dim < 16 or not psutil.pid_exists(int(holding.read_text()))
        return xb.Ranking([])

    assert xb.run([hog, modest], jobs=3, **TINY | {"dims": 16, "instances": 1}).failures == []


@pytest.mark.skipif(sys.platform == "win32", reason="It stops processes by a signal.")
def test_time_asleep_is_not_counted_against_the_limit():
    def sleeps_with_the_machine(problem):
        if problem.dim == 16:
            os.kill(os.getppid(), signal.SIGSTOP)
            time.sleep(1.5)
            os.kill(os.getppid(), signal.SIGCONT)
            time.sleep(0.2)
        return xb.Ranking([])

    options = TINY | {"dims": 16, "instances": 1}
    assert xb.run(sleeps_with_the_machine, timeout=1, jobs=1, **options).failures == []


def test_workers_also_run_where_they_cannot_be_forked(tmp_path, monkeypatch):
    source = """
        from xaibench.runner import supervisor
        supervisor._START_METHOD, serve = "spawn", supervisor.serve
    """
    monkeypatch.syspath_prepend(write(tmp_path / "spawning.py", source).parent)
    start = process.start_python
    monkeypatch.setattr(process, "start_python", lambda _, **how: start("spawning", **how))

    def quits_at_d_16(problem):
        assert "spawning" not in sys.modules
        return os._exit(3) if problem.dim == 16 else xb.Ranking([])

    results = xb.run(quits_at_d_16, jobs=1, **TINY | {"dims": [4, 16], "instances": 1})
    assert by_method(results) == {"quits_at_d_16": ["ok", "error"], "empty": ["ok", "ok"]}


def test_the_children_of_a_method_that_crashes_are_ended(tmp_path):
    def abandons(problem):
        child = psutil.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
        (tmp_path / str(child.pid)).touch()
        os._exit(1)

    xb.run(abandons, jobs=1, **TINY | {"instances": 1})
    pids = [int(file.name) for file in tmp_path.iterdir()]
    assert pids
    wait_until(
        lambda: all(not psutil.pid_exists(p) or is_gone(psutil.Process(p)) for p in pids), 10
    )


def test_a_slow_key_is_worked_out_once_for_all_methods(tmp_path):
    class Slow(xb.Space):
        def flips(self, offsets):
            return offsets[:, 0] > 1

        def nearest(self, k):
            with (tmp_path / "searches").open("a") as file:
                file.write(f"{os.getpid()}\n")
            time.sleep(0.01)
            return ["+0", "++", "+-"]

    def family(dim, instance):
        return Slow(np.full(dim, instance))

    methods = {"a": lambda _: xb.Ranking(["++"]), "b": "random"}
    options = {"families": family, "dims": 2, "instances": 2}
    rows = timeless(xb.run(methods, jobs=1, **options).rows())
    searches = (tmp_path / "searches").read_text().split()
    (tmp_path / "searches").unlink()
    for instance in range(2):
        xb.score(space := family(2, instance), space.truth())
    assert len(searches) == len((tmp_path / "searches").read_text().split())
    assert rows == timeless(xb.run(methods, jobs=0, **options).rows())


@pytest.mark.parametrize("jobs", [0, 1])
def test_a_wrong_key_ends_the_run_and_is_not_held_against_the_method(tmp_path, jobs):
    class Wrong(xb.Space):
        def flips(self, offsets):
            return offsets @ [1, 0.5, 0, 0] > 1

        def nearest(self, k):
            return ["0+00", "0++0"]

    options = {"families": {"w": lambda dim, _: Wrong(np.zeros(dim))}, "dims": 4, "instances": 1}
    with pytest.raises(xb.InputError, match=r"w has a wrong key for instance 0.*\+\+00"):
        xb.run({"right": lambda _: xb.Ranking(["++00"])}, jobs=jobs, out=tmp_path, **options)
    assert set(xb.load_results(tmp_path).frame["method"]) == {"empty"}
