"""One conformance test for every family."""

import numpy as np
import pytest

import xaibench as xb
from tests import naive
from xaibench.search.neighbours import neighbours
from xaibench.spaces.registry import STANDARD_FAMILIES
from xaibench.spaces.suites import SUITES

pytestmark = pytest.mark.parametrize("family", STANDARD_FAMILIES)


@pytest.mark.parametrize("dim", [2, 3, 8, 37, 128])
def test_the_kernel_equals_the_naive_model(family, dim):
    space = xb.make_space(family, dim, 1000, soft=True)
    rows = space.background[: 60 if dim > 8 else 300]
    margins = np.array([naive.margin(family, space, row) for row in rows])
    assert (space.predict(rows) == np.where(margins >= 0, 1 - space.label, space.label)).all()
    flip = 0.5 + margins / (2 * np.sqrt(1 + margins**2))
    assert space.predict_proba(rows)[:, 1 - space.label] == pytest.approx(flip)
    assert space.predict_proba(rows)[:, space.label] == pytest.approx(1 - flip)
    assert space.predict(space.source)[0] == space.label


@pytest.mark.parametrize("dim", range(2, 9))
def test_truth_equals_brute_force_on_the_model(family, dim):
    clusters = naive.all_clusters(dim)
    for instance in range(20 if dim < 7 else 6):
        space = xb.make_space(family, dim, instance)
        distances = naive.flip_distances(space, clusters)
        assert space.flip_distance(clusters) == pytest.approx(distances, rel=1e-9)
        expected = np.sort(distances[np.isfinite(distances)])
        for k in (1, 8, 100):
            truth = space.truth(k)
            assert truth.distances == pytest.approx(expected[:k], rel=1e-9)
            assert (truth.distances == space.flip_distance(truth)).all()


@pytest.mark.parametrize("instance", range(3))
def test_nothing_outside_the_truth_is_nearer_at_high_dimension(family, instance):
    space = xb.make_space(family, 128, instance)
    truth = space.truth()
    assert naive.flip_distances(space, truth.clusters) == pytest.approx(truth.distances, rel=1e-9)
    drawn = np.random.default_rng(0).integers(-1, 2, (1000, 128))
    others = np.vstack([neighbours(truth.clusters, 128)[0], drawn])
    listed = (others[:, None] == truth.clusters).all(axis=2).any(axis=1)
    others = others[~listed & others.any(axis=1)]
    just_short = space.problem(0).points(others, truth.distances[-1] * (1 - 1e-9))
    assert (space.predict(just_short) == space.label).all()


def test_the_suite_shows_both_classes_and_is_soft_with_the_same_labels(family):
    suite = SUITES["standard"]
    for dim in suite.dims:
        for instance in suite.instances:
            hard, soft = (xb.make_space(family, dim, instance, soft=soft) for soft in (False, True))
            labels = hard.predict(hard.background)
            assert 0.25 <= np.mean(labels != hard.label) <= 0.75
            assert (hard.predict_proba(hard.background)[:, 1] == labels).all()
            assert (soft.predict(soft.background) == labels).all()
            assert (soft.predict_proba(soft.background).argmax(axis=1) == labels).all()


@pytest.mark.parametrize("dim", [7, 37])
def test_a_rows_output_does_not_depend_on_its_batch(family, dim):
    space = xb.make_space(family, dim, 1000, soft=True)
    rows = space.background[:150]
    assert (
        np.vstack([space.predict_proba(row) for row in rows]) == space.predict_proba(rows)
    ).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("dim", [2, 37])
def test_a_value_that_is_not_finite_is_noticed_anywhere(family, dim, bad):
    space = xb.make_space(family, dim)
    for feature in range(dim):
        rows = space.background[:3].copy()
        rows[1, feature] = bad
        with pytest.raises(xb.InputError, match="NaN, infinity"):
            space.predict(rows)


def test_large_instances_dimensions_and_k_work(family):
    sources = [
        xb.make_space(family, 4, instance).source[0] for instance in (5, 2**32 + 5, 2**64 - 1)
    ]
    assert len(set(sources)) == 3
    truth = xb.make_space(family, 1000).truth(500)
    assert len(truth) == 500
    assert (np.diff(truth.distances) >= 0).all()


@pytest.mark.parametrize("dim", [1, 4097, 2.5, True, "8"])
def test_a_bad_dimension_is_refused(family, dim):
    with pytest.raises(xb.InputError, match="from 2 to 4,096"):
        xb.make_space(family, dim)
