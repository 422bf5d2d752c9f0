"""dfest and random-rays where only a few features may move."""

import numpy as np
import pytest

import xaibench as xb
from xaibench.core.clusters import directions
from xaibench.methods.dfest import dfest
from xaibench.methods.random_rays import random_rays


class Tilted(xb.Space):
    """A plane whose slopes all differ, which records the rows that it is sent."""

    def __init__(self, dim, max_order):
        self.slopes, self.sent = np.random.default_rng(dim).normal(size=dim), []
        super().__init__(np.zeros(dim), max_order=max_order)

    def flips(self, offsets):
        self.sent += offsets.tolist()
        return offsets @ self.slopes > 1

    def ray_distances(self, clusters):
        gains = directions(clusters) @ self.slopes
        return np.where(gains > 0, 1 / gains, np.inf)


@pytest.mark.parametrize("method", [dfest, random_rays])
@pytest.mark.parametrize(("dim", "max_order"), [(2, 1), (5, 2), (12, 3)])
def test_a_plane_is_solved_by_queries_that_keep_to_the_order(method, dim, max_order):
    space = Tilted(dim, max_order)
    answer = method(space.problem(300 * dim))
    assert np.count_nonzero(space.sent, axis=1).max() == max_order
    assert xb.score(space, answer).regret < 0.002


def test_random_rays_tries_every_cluster_once_and_then_stops():
    class Never(Tilted):
        def flips(self, offsets):
            return super().flips(offsets) & False

    space = Never(4, 2)
    assert len(random_rays(space.problem(1000))) == 0
    assert len(space.sent) == len(np.unique(space.sent, axis=0)) == 8 + 24


def test_random_rays_draws_each_cluster_equally_often():
    space = Tilted(3, 2)
    for seed in range(360):
        random_rays(space.problem(1, seed))
    _, counts = np.unique(space.sent, axis=0, return_counts=True)
    assert len(counts) == 18
    assert 8 <= counts.min() <= counts.max() <= 34


@pytest.mark.parametrize("budget", [0, 1, 7, 500])
def test_random_rays_answers_only_with_flips_that_it_saw(budget):
    space = Tilted(6, 3)
    answer = random_rays(space.problem(budget))
    assert (space.flip_distance(answer) <= answer.distances).all()
    assert (np.diff(answer.distances) >= 0).all()
