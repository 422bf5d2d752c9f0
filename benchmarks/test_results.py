"""Summaries and tables of a full suite, beside SciPy's bootstrap of the same means."""

import lzma

import numpy as np
import pytest
from scipy import stats

import xaibench as xb
from tests.results.helpers import results_of, suite_rows
from xaibench.results.published import FOLDER


@pytest.fixture(scope="module", params=[3, 100], ids="{} methods".format)
def results(request):
    return results_of(*(r for n in range(request.param) for r in suite_rows(f"m{n}", noise=0.5)))


@pytest.mark.parametrize("by", ["xaibench", "scipy"])
def test_intervals(benchmark, results, by):
    """SciPy gets the arrays ready made, and resamples all methods at once, with no strata."""
    losses = results.frame.pivot_table("loss", "method", ["dim", "family", "instance"])
    benchmark.group = f"intervals by dimension, {len(losses)} methods"
    groups = [*np.split(losses.to_numpy(), 7, axis=1), losses.to_numpy()]
    options = {"axis": 1, "n_resamples": 2000, "method": "percentile", "batch": 50}

    def with_scipy():
        return [stats.bootstrap((group,), np.mean, **options) for group in groups]

    benchmark.pedantic(with_scipy if by == "scipy" else results.intervals, rounds=3)


@pytest.mark.parametrize("format", ["table", "latex"])
def test_table(benchmark, results, format):
    benchmark.group = f"table of {len(results):,} cells"
    benchmark.pedantic(results.table, kwargs={"format": format}, rounds=3)


@pytest.mark.benchmark(group="the leaderboard's standard suite")
@pytest.mark.parametrize("job", ["load", "inspect", "unpack only"])
def test_leaderboard(benchmark, job):
    """The baseline decompresses the same files, and parses nothing."""
    board = xb.load_leaderboard()
    jobs = {
        "load": xb.load_leaderboard,
        "inspect": lambda: str(board.inspect("lime")),
        "unpack only": lambda: [lzma.decompress(path.read_bytes()) for path in FOLDER.iterdir()],
    }
    benchmark.pedantic(jobs[job], rounds=3)
