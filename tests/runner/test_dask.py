import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import xaibench as xb
from tests.runner.helpers import count_lines, is_gone, stored, wait_until, write
from xaibench.runner import dask
from xaibench.runner.failures import Stopped

distributed = pytest.importorskip("distributed")

METHOD = """
    import os, time, numpy as np, xaibench as xb
    def method(problem):
        time.sleep(0.1)
        if (problem.source == xb.make_space("plane", 4, 7).source).all():
            os._exit(3)
        return xb.Ranking.from_slopes(problem, np.random.normal(size=problem.dim))
"""


def test_dask_loses_a_worker_and_still_gives_the_results_of_a_local_run(tmp_path):
    file = write(tmp_path / "mine.py", METHOD)
    methods = {"file": f"{file}:method", "lambda": lambda _: xb.Ranking(["+000"])}
    options = {"families": "plane", "dims": 4, "instances": 30}
    xb.run(methods, jobs=1, out=tmp_path / "local", **options)

    layout = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with distributed.LocalCluster(dashboard_address=None, **layout) as cluster:
        out, address = tmp_path / "dask", cluster.scheduler_address
        with ThreadPoolExecutor() as threads:
            running = threads.submit(xb.run, methods, scheduler=address, out=out, **options)
            wait_until(lambda: count_lines(out) >= 9 or running.done())
            file.unlink()  # The replacement worker must not need the client's disk.
            hosts = [psutil.Process(nanny.pid) for nanny in cluster.workers.values()]
            ours = [child for host in hosts for child in host.children(recursive=True)]
            hosts[0].kill()
            assert count_lines(out) < 90
            assert [failure.cells for failure in running.result().failures] == [1]
        assert ours
        wait_until(lambda: all(map(is_gone, ours)) and not hosts[1].children(), seconds=10)
    assert stored(out) == stored(tmp_path / "local")


def test_a_lost_scheduler_stops_the_run_with_the_way_to_resume(tmp_path, monkeypatch):
    monkeypatch.setattr(dask, "CONNECT_SECONDS", 2)
    options = {"families": "plane", "dims": 4, "instances": 500, "out": tmp_path}
    slow = {"slow": lambda _: time.sleep(0.05) or xb.Ranking([])}
    layout = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "processes": False}
    with ThreadPoolExecutor() as threads:
        with distributed.LocalCluster(dashboard_address=None, protocol="tcp", **layout) as local:
            running = threads.submit(xb.run, slow, scheduler=local.scheduler_address, **options)
            wait_until(lambda: count_lines(tmp_path) or running.done())
        with pytest.raises(Stopped, match=r"(?s)scheduler at .* was lost.*--resume"):
            running.result(timeout=60)


def test_an_address_that_makes_no_sense_is_a_wrong_call():
    with pytest.raises(xb.InputError, match="Cannot reach a Dask scheduler"):
        xb.run("random", suite="quick", scheduler="nonsense://")
