"""The rivals learn what they should, and get the whole budget to do it."""

import collections
import contextlib
import functools
import itertools
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from scipy import stats

import xaibench as xb
from xaibench.methods.sampling import (
    flips,
    in_shell,
    nearest_flips,
    random_clusters,
    spread_that_flips,
)

RIVALS = ["lime", "shap", "shapiq", "rays", "growing-spheres", "hopskipjump"]
LIBRARIES = {"dice": "dice_ml"} | dict.fromkeys(
    ["saliency", "smoothgrad", "integrated-gradients"], "captum"
)


def installed(name):
    pytest.importorskip(LIBRARIES.get(name, "numpy"))
    return xb.get_method(name)


@functools.cache
def networks():
    return [xb.make_space("network", 32, 2000 + number, gradients=True) for number in range(6)]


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


@pytest.mark.parametrize(
    ("name", "budget_per_dim", "most"),
    [
        *((name, 100, 0.3) for name in RIVALS if name != "growing-spheres"),
        *((name, 100, 0.5) for name in ("growing-spheres", "dice")),
        *((name, 10, 0.15) for name in ("smoothgrad", "integrated-gradients", "wachter")),
        ("saliency", 1, 0.3),
    ],
)
def test_has_a_low_regret_on_a_trained_network(name, budget_per_dim, most):
    method = installed(name)
    answers = [method(space.problem(32 * budget_per_dim)) for space in networks()]
    assert (
        np.mean([xb.score(*pair).regret for pair in zip(networks(), answers, strict=True)]) < most
    )


@pytest.mark.parametrize("name", ["saliency", "smoothgrad", "integrated-gradients"])
def test_gradients_solve_a_plane(name):
    for instance in range(2000, 2004):
        space = xb.make_space("plane", 16, instance, gradients=True)
        assert xb.score(space, installed(name)(space.problem(160))).regret < 0.01


def test_wachter_finds_the_nearest_point_of_a_plane():
    space = xb.make_space("plane", 16, 2000, gradients=True)
    nearest = xb.get_method("wachter")(space.problem(160)).distances[0]
    assert space.boundary.threshold < nearest < space.boundary.threshold + 0.06


@pytest.mark.parametrize("name", ["dice", "wachter", "smoothgrad"])
def test_spends_the_whole_budget_on_a_network(name):
    problem = networks()[0].problem(321)
    installed(name)(problem)
    assert problem.remaining == 0


def test_dice_moves_no_more_features_than_allowed():
    orders = set()

    class Watching(xb.Space):
        def flips(self, offsets):
            orders.update(np.count_nonzero(offsets, axis=1).tolist())
            return offsets.sum(axis=1) > 1

    installed("dice")(Watching(np.zeros(10), max_order=3).problem(300))
    assert orders == {1, 2, 3}


def test_hopskipjump_probes_at_the_documented_distance_from_the_first_step():
    batches = []

    class Watching(FarWall):
        def flips(self, offsets):
            batches.append(offsets)
            return offsets[:, 1] <= -1

    xb.get_method("hopskipjump")(Watching(np.zeros(4)).problem(4000))
    # The search for a start sends batches. The attack begins with a bisection's single rows.
    attack = itertools.dropwhile(lambda batch: len(batch) > 1, batches)
    shares = []
    for probes in (batch for batch in attack if len(batch) > 50):
        centre = probes.mean(axis=0)
        shares.append(np.linalg.norm(probes - centre, axis=1).mean() / np.linalg.norm(centre))
    assert shares[0] == pytest.approx(0.3, abs=0.1)


@pytest.mark.parametrize("wall", [0.2, 1.0])
def test_the_spread_is_found_at_which_a_share_flips(wall):
    class Wall(xb.Space):
        def flips(self, offsets):
            return offsets[:, 0] > wall

    spread = spread_that_flips(Wall(np.zeros(3)).problem(20_000), 0.2)
    assert stats.norm.sf(wall / spread) == pytest.approx(0.2, abs=0.05)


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
    true = space.flip_distance(answer) * (1 - 1e-12)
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


def test_shap_answers_as_it_does_with_its_own_kernel(monkeypatch):
    spaces = [xb.make_space(family, 8, 1000, soft=True) for family in ("coupled", "boosting")]
    shap = xb.get_method("shap")
    ours = [shap(space.problem(800)) for space in spaces]
    monkeypatch.setattr("xaibench.methods.shap.patch", lambda *_: contextlib.nullcontext())
    assert [shap(space.problem(800)) for space in spaces] == ours
    assert [len(answer) for answer in ours] == [8, 8]
