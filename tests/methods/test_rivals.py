"""The rivals learn what they should, and get the whole budget to do it."""

import collections
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import xaibench as xb
from xaibench.methods.sampling import flips, in_shell, nearest_flips, random_clusters

RIVALS = ["lime", "shap", "shapiq", "rays", "growing-spheres", "hopskipjump"]


def mean_loss(name, family, dim, budget_per_dim, instances=4, soft=False):
    spaces = [xb.make_space(family, dim, 2000 + number, soft=soft) for number in range(instances)]
    method = xb.get_method(name)
    return np.mean([xb.score(s, method(s.problem(budget_per_dim * dim))).loss for s in spaces])


class FarWall(xb.Space):
    """Nothing flips within the reach of Gaussian offsets."""

    def flips(self, offsets):
        return offsets[:, 1] <= -6


@pytest.mark.parametrize("name", RIVALS)
def test_beats_empty_on_a_funnel(name):
    assert mean_loss(name, "funnel", 16, 1000) < mean_loss("empty", "funnel", 16, 0) - 0.2


def test_lime_solves_a_plane_but_not_coupled_features():
    assert mean_loss("lime", "plane", 16, 1000) < 0.1
    assert mean_loss("lime", "coupled", 16, 1000) > 0.5


@pytest.mark.parametrize("name", ["lime", "shap", "shapiq"])
def test_probabilities_help(name):
    assert mean_loss(name, "plane", 16, 10, 8, soft=True) < mean_loss(name, "plane", 16, 10, 8)


@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.parametrize("budget", [320, 3200])
def test_spends_the_whole_budget(name, budget):
    problem = xb.make_space("basins", 32, 2000).problem(budget)
    xb.get_method(name)(problem)
    assert problem.remaining == 0


@pytest.mark.parametrize("name", [name for name in RIVALS if name != "lime"])
def test_finds_a_far_boundary(name):
    answer = xb.get_method(name)(FarWall(np.zeros(4)).problem(2000))
    assert answer.clusters[0, 1] == -1


@pytest.mark.parametrize("name", RIVALS)
@pytest.mark.parametrize("label", [0, 1])
def test_answers_nothing_when_nothing_flips(name, label):
    space = FarWall(np.zeros(4), label=label, max_distance=2.0)
    assert len(xb.get_method(name)(space.problem(400))) == 0


@pytest.mark.parametrize("name", ["lime", "shap"])
def test_works_on_a_thousand_features(name):
    assert mean_loss(name, "plane", 1000, 10, 1, soft=True) < 0.25


@pytest.mark.parametrize("name", ["lime", "shap", "growing-spheres", "hopskipjump"])
def test_never_holds_a_large_budget_at_once(name):
    method, space = xb.get_method(name), xb.make_space("funnel", 128, 2000)
    method(space.problem(1280))
    tracemalloc.start()
    try:
        method(space.problem(128_000))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 128_000 * 128 * 8


def test_rays_reports_distances_at_which_its_rays_flip():
    space = xb.make_space("funnel", 8, 2000)
    answer = xb.get_method("rays")(space.problem(800))
    true = space.flip_distance(answer)
    assert answer.strings[0] == space.truth().strings[0]
    assert (true <= answer.distances).all()
    assert answer.distances[0] < 1.02 * true[0]


def test_growing_spheres_drops_idle_features():
    answer = xb.get_method("growing-spheres")(FarWall(np.zeros(8)).problem(800))
    assert answer.strings[0] == "0-000000"


def test_a_shell_is_filled_evenly():
    problem = xb.make_space("plane", 3).problem(0)
    lengths = np.linalg.norm(in_shell(problem, 20_000, 1, 2), axis=1)
    assert 1 <= lengths.min() < lengths.max() <= 2
    assert (lengths < 1.5).mean() == pytest.approx((1.5**3 - 1) / (2**3 - 1), abs=0.01)


def test_random_clusters_are_uniform_among_those_allowed():
    problem = FarWall(np.zeros(4), max_order=2).problem(0)
    counts = collections.Counter(map(bytes, random_clusters(problem, 20_000)))
    assert len(counts) == 1 + 8 + 24
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_nearest_flips_close_in_on_the_boundary():
    problem = FarWall(np.zeros(4)).problem(20_003)
    found = nearest_flips(problem, 3, 20_000)
    assert problem.remaining == len(found) == 3
    assert flips(problem, found).all()
    assert np.linalg.norm(found, axis=1).max() < 6.5


def test_the_libraries_load_in_silence():
    code = f"import xaibench as xb; [xb.get_method(name) for name in {RIVALS}]"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")
