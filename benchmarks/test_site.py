"""Building the page from scored entries, each on all four suites at three budgets."""

import pytest

from tests.board.made_up import crowd
from xaibench.board.contents import Contents
from xaibench.board.site import render_page

SUITES = "standard", "soft", "trained", "gradient"
TRACKS = [(suite, budget) for suite in SUITES for budget in (10, 100, 1000)]


@pytest.mark.parametrize("count", [16, 100])
def test_page(benchmark, count):
    entries = crowd(count, TRACKS)
    page = benchmark.pedantic(lambda: render_page(Contents.of(entries)), rounds=1)
    benchmark.extra_info["bytes"] = len(page.encode())
