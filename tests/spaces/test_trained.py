"""The trained families: their keys, their instances, and what the package holds of them."""

import os
import subprocess
import sys

import numpy as np
import pytest

import xaibench as xb
from tests.models.kinds import check_against_predict
from xaibench.core.clusters import all_clusters
from xaibench.spaces.trained import FAMILY_IDS, PUBLIC_INSTANCES, TRAINED_DIMS, TrainedSpace, frozen

families = pytest.mark.parametrize("family", FAMILY_IDS)


@families
@pytest.mark.parametrize("dim", [2, 4, 8])
def test_the_key_equals_stepping_along_every_ray(family, dim):
    for instance in (0, 1000):
        space = xb.make_space(family, dim, instance)
        check_against_predict(space, space.predict, steps=200)


@families
def test_bounds_rule_out_no_cluster_of_the_truth(family):
    every = all_clusters(16, 3)
    for instance in range(1000, 1004):
        space = xb.make_space(family, 16, instance)
        distances = space.flip_distance(every)
        expected = every[distances <= np.sort(distances)[7] * (1 + 1e-9)]
        assert sorted(space.ground_truth.with_ties()[0].tolist()) == sorted(expected.tolist())


@families
@pytest.mark.parametrize("dim", TRAINED_DIMS)
def test_the_shipped_keys_equal_recomputed_ones(family, dim):
    for instance in PUBLIC_INSTANCES:
        shipped = xb.make_space(family, dim, instance)
        truth = shipped.truth()
        assert truth.distances[0] >= 0.1
        assert len(truth) >= (4 if dim == 2 else 8)
        assert np.count_nonzero(truth.clusters, axis=1).max() <= shipped.max_order == min(dim, 3)
        again = TrainedSpace(family, dim, instance, "labels", search=True)
        assert (again.source == shipped.source).all()
        assert np.array_equal(
            again.ground_truth.with_ties()[0], shipped.ground_truth.with_ties()[0]
        )


def test_the_keys_are_the_same_under_other_cpu_kernels(tmp_path):
    code = """
from xaibench.spaces.trained import FAMILY_IDS, TrainedSpace
for family in FAMILY_IDS:
    for dim, instance in [(2, 0), (8, 1), (16, 2), (32, 3), (64, 4), (128, 5)]:
        space = TrainedSpace(family, dim, instance, "labels", search=True)
        print(family, dim, instance, *space.truth().strings, *space.truth().distances)
"""
    oldest = {
        "NUMBA_CPU_NAME": "generic",
        "OPENBLAS_CORETYPE": "Nehalem",
        "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    output = subprocess.check_output([sys.executable, "-c", code], env=os.environ | oldest)
    lines = output.decode().splitlines()
    assert len(lines) == 24
    for family, dim, instance, *rest in map(str.split, lines):
        truth = xb.make_space(family, int(dim), int(instance)).truth()
        assert rest[: len(truth)] == truth.strings
        assert list(map(float, rest[len(truth) :])) == pytest.approx(truth.distances, rel=1e-12)


@families
def test_labels_probabilities_and_the_background_fit_together(family):
    hard, soft = (xb.make_space(family, 32, 1000, soft=soft) for soft in (False, True))
    labels = hard.predict(hard.background)
    assert (hard.background == frozen("data-32")["background"]).all()
    assert hard.scale == pytest.approx(hard.background.std(axis=0))
    assert (hard.predict_proba(hard.background)[:, 1] == labels).all()
    assert (soft.predict_proba(soft.background).argmax(axis=1) == labels).all()
    assert len(np.unique(soft.predict_proba(soft.background))) > 50
    assert hard.max_distance == 4 * 3**0.5
    with pytest.raises(xb.InputError, match="NaN, infinity"):
        hard.predict(np.where(np.arange(32) == 31, np.nan, hard.source))


def test_the_loss_is_divided_by_the_order_and_a_larger_cluster_is_invalid():
    space = xb.make_space("network", 32, 1000)
    orders = np.count_nonzero(space.truth().clusters, axis=1)
    assert xb.score(space, []) == (orders.sum() / (8 * 3), 0, 1, 1)
    with pytest.raises(xb.InputError, match=r"moves 4 features.*max_order is 3"):
        xb.score(space, ["++++" + "0" * 28])
