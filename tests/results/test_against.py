import pytest

import xaibench as xb
from tests.results.helpers import results_of, row
from xaibench.results.against import against_leaderboard
from xaibench.results.records import Origin

PUBLISHED = Origin(spec="lime", source_hash="lime 1", published="self-reported")


def board(*rows):
    return results_of(*rows, methods={"lime": PUBLISHED})


@pytest.mark.parametrize(
    "unlike",
    [
        {"seed": 1},
        {"budget_per_dim": 10},
        {"instance": 1000},
        {"dim": 4},
        {"revision": 2},
        {"suite": "soft", "access": "probabilities"},
        {"suite": "custom"},
    ],
)
def test_cells_that_do_not_match_are_never_added(unlike):
    together = results_of(row(**unlike)).against(board(row("lime")))
    assert len(together) == 1
    assert "No other method was added" in together.table()


def test_quick_pairs_with_the_same_cells_of_standard():
    mine = results_of(row(loss=0.1, suite="quick"))
    together = mine.against(board(row("lime", 0.3), row("lime", 0.9, instance=5)))
    assert together.summary()["overall"].to_dict() == {"a": 0.1, "lime": 0.3}
    assert "Self-reported, and not verified: lime" in together.table()


def test_only_the_shared_seed_is_compared():
    together = results_of(row(loss=0.1), row(loss=0.9, seed=1)).against(board(row("lime", 0.3)))
    assert together.compare("a", "lime").loc["overall", ["a", "cells"]].tolist() == [0.1, 1]
    assert together.summary()["left out"].to_dict() == {"a": 1, "lime": 0}


@pytest.mark.parametrize(
    ("source_hash", "loss", "expected"),
    [
        ("lime 1", 0.2, {"lime": 0.2}),
        ("mine", 0.3, {"lime": 0.3}),
        ("mine", 0.2, {"lime": 0.2, "lime (leaderboard)": 0.3}),
    ],
)
def test_a_name_in_both_is_one_row_only_if_it_is_one_method(source_hash, loss, expected):
    mine = results_of(
        row("lime", loss), methods={"lime": Origin(spec=None, source_hash=source_hash)}
    )
    assert mine.against(board(row("lime", 0.3))).summary()["overall"].to_dict() == expected


def test_a_published_failure_counts_in_the_table_but_is_not_the_runs():
    together = results_of(row()).against(board(row("lime", 1.0, status="timeout")))
    assert (together.failures, together.summary()["failures"]["lime"]) == ([], 1)


def test_the_real_board_joins_each_suite_of_stored_results(tmp_path):
    small = {"families": "plane", "dims": 4, "jobs": 0, "progress": False}
    xb.run({"mine": "dfest"}, suite="quick", budget_per_dim=[7, 100], out=tmp_path / "a", **small)
    xb.run({"mine": "dfest"}, suite="soft", instances=2, out=tmp_path / "b", **small)
    together = against_leaderboard(xb.load_results(tmp_path / "a", tmp_path / "b"))
    overall = together.summary()["overall"]
    assert list(overall["quick", 7].index) == ["mine", "empty"]
    for suite, budget in (("quick", 100), ("soft", 10)):
        published = xb.load_leaderboard(suite).select(family="plane", dim=4, instance=[0, 1])
        assert overall[suite, budget, "lime"] == published.summary()["overall"]["lime"]
    assert together.inspect("lime", suite="soft").space.access == "probabilities"
