import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import xaibench as xb
from xaibench.scoring.intervals import estimate, paired_difference


def grid(instances, families="ab", dims=(2, 4, 8)):
    spaces = itertools.product(families, dims, range(instances))
    return pd.DataFrame(spaces, columns=["family", "dim", "instance"])


def test_each_dimension_weighs_the_same_unless_pooled():
    cells = grid(3, "a", (2, 4)).assign(loss=[0, 0, 0, 1, 1, 1.0]).iloc[:4]
    assert estimate(cells).mean == 0.5
    assert estimate(cells, pooled=True).mean == 0.25


@pytest.mark.parametrize("count", [40, 3000])
def test_one_stratum_agrees_with_students_interval(count):
    cells = grid(count, "a", [2]).assign(loss=np.random.default_rng(0).normal(5, size=count))
    expected = stats.ttest_1samp(cells["loss"], 0).confidence_interval()
    assert estimate(cells)[1:] == pytest.approx(expected, abs=0.18 / count**0.5)


@pytest.mark.parametrize("instances", [2, 20])
def test_intervals_cover_the_true_mean_95_times_in_100(instances):
    rng, cells = np.random.default_rng(1), grid(instances)
    centres = cells["dim"] / 10  # Differences between dimensions are no part of the noise.
    draws = [estimate(cells.assign(loss=rng.normal(centres, 0.05))) for _ in range(200)]
    assert 0.9 <= np.mean([low <= centres.mean() <= high for _, low, high in draws]) <= 0.99


@pytest.mark.parametrize("instances", [2, 3, 5])
def test_a_few_instances_seldom_make_a_false_winner(instances):
    rng, cells = np.random.default_rng(4), grid(instances, "a", [2])
    pairs = ([cells.assign(loss=rng.random(instances)) for _ in "ab"] for _ in range(200))
    assert np.mean([paired_difference(*pair).excludes_zero for pair in pairs]) < 0.1


def test_rounding_makes_no_winner_and_no_loss_is_negative():
    cells = grid(4, "a", [2])
    assert not paired_difference(cells.assign(loss=0.1 + 0.2), cells.assign(loss=0.3)).excludes_zero
    assert estimate(cells.assign(loss=[0, 0, 0, 1])).low == 0


def test_the_interval_ignores_row_order_and_repeated_seeds():
    cells = grid(5).assign(loss=np.random.default_rng(2).random(30))
    assert estimate(cells) == estimate(cells[::-1]) == estimate(pd.concat([cells, cells]))


def test_a_single_space_has_no_interval_and_single_instances_a_wide_one():
    assert math.isnan(estimate(grid(1, "a", [2]).assign(loss=0.5)).low)
    _, low, high = estimate(grid(1).assign(loss=[0, 1, 0, 1, 0, 1.0]))
    assert low < 0.3 < 0.7 < high


def test_pairing_finds_a_small_steady_lead():
    a = grid(10).assign(loss=np.random.default_rng(3).random(60))
    b = a.assign(loss=a["loss"] + 0.01)[::-1]
    assert estimate(a).high > estimate(b).low
    assert paired_difference(a, b[5:]) == pytest.approx((-0.01, -0.01, -0.01))
    assert paired_difference(a, b).excludes_zero
    assert not paired_difference(a, a).excludes_zero
    with pytest.raises(xb.InputError, match="share no space"):
        paired_difference(a[:5], a[5:])
