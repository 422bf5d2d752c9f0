import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from xaibench.scoring.intervals import Spaces, excludes_zero


def grid(instances, families="ab", dims=(2, 4, 8), seeds=1):
    cells = itertools.product(families, dims, range(instances), range(seeds))
    return pd.DataFrame(cells, columns=["family", "dim", "instance", "seed"])


def estimate(frame, values, score=None, **options):
    return Spaces(frame, **options).estimate(np.array(values)[:, None], score)[:, 0]


def test_each_dimension_weighs_the_same_unless_pooled():
    cells = grid(3, "a", (2, 4))[:4]
    assert estimate(cells, [0, 0, 0, 1])[0] == 0.5
    assert estimate(cells, [0, 0, 0, 1], pooled=True)[0] == 0.25


@pytest.mark.parametrize("count", [40, 3000])
def test_one_stratum_agrees_with_students_interval(count):
    values = np.random.default_rng(0).normal(5, size=count)
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(grid(count, "a", [2]), values)[1:] == pytest.approx(
        expected, abs=0.18 / count**0.5
    )


@pytest.mark.parametrize(("instances", "seeds"), [(2, 1), (20, 1), (20, 3)])
def test_intervals_cover_the_true_mean_95_times_in_100(instances, seeds):
    cells = grid(instances, seeds=seeds)
    centres = cells[["dim"]].to_numpy() / 10  # Differences between dimensions are not noise.
    draws = np.random.default_rng(1).normal(centres, 0.05, (len(cells), 1000))
    _, low, high = Spaces(cells).estimate(draws)
    assert 0.93 <= np.mean((low <= centres.mean()) & (centres.mean() <= high)) <= 0.98


def test_a_seed_that_is_lucky_on_every_space_widens_the_interval():
    cells, rng = grid(10, seeds=5), np.random.default_rng(1)
    draws = rng.normal(size=(5, 1000))[cells["seed"]] + rng.normal(size=(len(cells), 1000))
    _, low, high = Spaces(cells).estimate(draws)
    assert 0.92 <= 1 - excludes_zero(low, high).mean() <= 0.98


def test_seeds_that_change_nothing_do_not_narrow_the_interval():
    values = np.random.default_rng(2).random(30)
    once, thrice = estimate(grid(5), values), estimate(grid(5, seeds=3), values.repeat(3))
    assert thrice == pytest.approx(once, abs=1e-12)
    ragged = estimate(grid(5, seeds=3)[:-2], values.repeat(3)[:-2])
    assert ragged == pytest.approx(once, abs=1e-12)


@pytest.mark.parametrize("instances", [2, 3, 5])
def test_a_few_instances_seldom_make_a_false_winner(instances):
    a, b = np.random.default_rng(4).random((2, instances, 1000))
    assert excludes_zero(*Spaces(grid(instances, "a", [2])).estimate(a - b)[1:]).mean() < 0.1


def test_rounding_makes_no_winner_and_no_loss_is_negative():
    cells = grid(4, "a", [2])
    assert not excludes_zero(*estimate(cells, [0.1 + 0.2 - 0.3] * 4)[1:])
    assert estimate(cells, [0, 0, 0, 1], "loss")[1] == 0
    assert estimate(cells, [1, 1, 1, 0], "regret")[2] == 1


@pytest.mark.parametrize("seeds", [1, 3, 9])
@pytest.mark.parametrize("pooled", [False, True])
def test_figures_do_not_depend_on_other_columns_or_on_the_order_of_rows(pooled, seeds):
    cells, rng = grid(20, seeds=seeds), np.random.default_rng(2)
    values = rng.random((len(cells), 37)) + rng.random((seeds, 37))[cells["seed"]]
    together = Spaces(cells, pooled=pooled).estimate(values)
    shuffled = rng.permutation(len(cells))
    spaces = Spaces(cells.iloc[shuffled], pooled=pooled)
    alone = np.hstack([spaces.estimate(values[shuffled, at, None]) for at in range(37)])
    np.testing.assert_array_equal(alone, together)
    np.testing.assert_array_equal(spaces.means(values[shuffled]), together[0])


def test_a_single_space_has_no_interval_and_single_instances_a_wide_one():
    assert math.isnan(estimate(grid(1, "a", [2]), [0.5])[1])
    _, low, high = estimate(grid(1), [0, 1, 0, 1, 0, 1])
    assert low < 0.3 < 0.7 < high


def test_no_spaces_or_an_unknown_value_give_no_figure():
    assert np.isnan(estimate(grid(0), [])).all()
    assert np.isnan(estimate(grid(3, "a", [2]), [0, np.nan, 1])).all()
