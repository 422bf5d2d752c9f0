"""The compiled parts of explain, against trying everything."""

import itertools

import numpy as np
import pytest

from xaibench.explanation.grid import Grid
from xaibench.explanation.knapsack import best_choices
from xaibench.explanation.pool import Pool


def make_grid(source, low, high, *, scale=1.0, level_cost=0.0, whole=False, single=False):
    numbers = [np.full(len(source), part, float) for part in (source, scale, low, high, level_cost)]
    flags = [np.full(len(source), part, bool) for part in (whole, single)]
    return Grid(*numbers, *flags, np.zeros(len(source)))


@pytest.mark.parametrize("order", [1, 2, 4])
@pytest.mark.parametrize("seed", range(4))
def test_the_knapsack_reaches_each_gain_about_as_cheaply_as_any_choice(seed, order):
    rng = np.random.default_rng(seed)
    features, costs, gains = np.arange(4).repeat(3), rng.random(12), rng.normal(1, 1, 12)
    choices, totals = best_choices(features, costs, gains, 2.01, order)
    costs, gains = np.append(costs, 0), np.append(gains, 0)
    assert totals == pytest.approx(gains[choices].sum(axis=1))
    assert ((choices >= 0).sum(axis=1) <= order).all()
    every = np.array(list(itertools.product(*([-1, *range(3 * f, 3 * f + 3)] for f in range(4)))))
    for choice in every[(every >= 0).sum(axis=1) <= order]:
        as_good = choices[totals >= 0.98 * gains[choice].sum()]
        cheapest = np.sqrt(costs[as_good].sum(axis=1).min())
        assert gains[choice].sum() <= 0 or cheapest <= np.sqrt(costs[choice].sum()) + 0.02


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_ball_holds_every_point_within_its_radius(order):
    grid = make_grid([3, 0, 5], 0, [9, 3, 6], scale=[2, 1, 3], level_cost=[0, 0.7, 0], whole=True)
    every = np.indices((10, 4, 7)).reshape(3, -1).T.astype(float)
    near = np.linalg.norm(grid.lengths(every), axis=1) < 1.3
    expected = every[near & ((every != grid.source).sum(axis=1) <= order)]
    assert sorted(grid.ball(1.3, order, 1000).tolist()) == expected.tolist()
    assert grid.ball(1.3, order, len(expected) - 1) is None


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("scale", [1e-6, 1.0, 1e6])
def test_points_keep_their_bounds_and_have_short_decimals(scale, single):
    source = np.float32([0.123456, 7.654321]).astype(float) * scale
    grid = make_grid(source, source - 0.4 * scale, source + scale, scale=scale, single=single)
    offsets = np.random.default_rng(0).normal(size=(100, 2))
    points = grid.points(offsets)
    assert ((grid.low <= points) & (points <= grid.high)).all()
    assert grid.offsets(points) == pytest.approx(offsets.clip(-0.4, 1), abs=1e-3)
    moved = points[points != source]
    short = np.array([float(f"{value:.7g}") for value in moved])
    assert (moved == (np.float32(short) if single else short)).all()


def test_the_pool_leads_with_flips_that_say_something_new():
    pool = Pool(make_grid([0, 0, 0], -9, 9), count=8, order=2)
    new = [[1, 1, 0], [0, 0, 1.5], [1.6, 0, 0], [-2, -2, 0]]
    same_changes, goes_past, too_many = [1.2, 1, 0], [0, 1.5, 1.5], [0.1, 0.1, 0.1]
    pool.add(np.array([same_changes, goes_past, too_many, *new[::-1]], float))
    assert pool.leaders.tolist() == new
