import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import xaibench as xb
from tests import naive
from xaibench.core.clusters import as_clusters

# Values returned by the notebooks at github.com/spkell/DFEST-Explainability, commit a110a69.
VECTORS = json.loads(Path(__file__).with_name("published-vectors.json").read_text())
each_vector = pytest.mark.parametrize("vector", VECTORS, ids=lambda vector: f"d{vector['dim']}")
instances = st.integers(0, 2**64 - 1)


def space_of(vector):
    return xb.make_space("published", vector["dim"], vector["seed"])


@each_vector
def test_the_instance_key_and_truth_are_the_notebooks(vector):
    space = space_of(vector)
    assert space.planted.tolist() == as_clusters(vector["planted"])[0].tolist()
    assert space.weights.tolist() == vector["weights"]
    assert space.published_key().strings == vector["published_key"]
    assert space.truth().distances == pytest.approx(vector["true_radii"], rel=1e-14)


@each_vector
def test_points_have_the_notebooks_clusters_radii_and_labels(vector):
    space, probes = space_of(vector), vector["probes"]
    points, clusters = [p["point"] for p in probes], [p["cluster"] for p in probes]
    assert xb.cluster_of(points).tolist() == as_clusters(clusters).tolist()
    assert space.flip_distance(clusters).tolist() == [p["radius"] for p in probes]
    assert space.predict(points).tolist() == [p["label"] for p in probes]


@each_vector
def test_answers_have_the_notebooks_losses(vector):
    key = space_of(vector).published_key()
    for case in vector["losses"]:
        assert xb.ranking_loss(key, case["answer"]) == pytest.approx(case["loss"], abs=1e-12)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(2, 24), instances, st.integers(1, 40))
def test_the_key_is_the_naive_one(dim, instance, k):
    space = xb.make_space("published", dim, instance)
    key = space.published_key(k)
    assert list(map(tuple, key.clusters.tolist())) == naive.published_key(space, k)
    assert len(key) == min(k, 3**dim - 1)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(2, 5), instances)
def test_the_truth_is_where_the_model_flips(dim, instance):
    space = xb.make_space("published", dim, instance)
    clusters = naive.all_clusters(dim)
    radii = [naive.published_radius(space, cluster) for cluster in clusters]
    assert space.flip_distance(clusters) == pytest.approx(radii)
    assert space.truth().distances == pytest.approx(sorted(radii)[:8])
    problem = space.problem(2 * len(clusters))
    assert problem.predict(problem.points(clusters, np.multiply(radii, 1 + 1e-9))).all()
    assert not problem.predict(problem.points(clusters, np.multiply(radii, 1 - 1e-9))).any()


def test_instances_past_32_bits_are_their_own():
    numbers = [0, 1, 2**32 - 1, 2**32, 2**32 + 1, 2**64 - 1]
    weights = {tuple(xb.make_space("published", 16, number).weights) for number in numbers}
    assert len(weights) == len(numbers)


def test_methods_see_the_origin_and_uniform_data():
    problem = xb.make_space("published", 8).problem(1)
    assert (problem.source.tolist(), problem.scale.tolist()) == ([0] * 8, [1] * 8)
    assert problem.label == problem.predict(problem.source)[0] == 0
    assert problem.max_distance == pytest.approx(30 * (1 + 20 * 64 / 15))
    assert problem.background.shape == (1000, 8)
    assert 499 < np.abs(problem.background).max() <= 500
    assert problem.background.std() == pytest.approx(1000 / 12**0.5, rel=0.03)
    assert np.array_equal(problem.background, xb.make_space("published", 8).background)


def test_a_soft_space_has_the_same_labels_and_smooth_probabilities():
    hard, soft = xb.make_space("published", 2), xb.make_space("published", 2, soft=True)
    assert np.array_equal(soft.predict(hard.background), hard.predict(hard.background))
    points = [[-29, 0], [-30, 0], [-31, 0]]
    assert soft.predict_proba(points)[:, 1] == pytest.approx([0.5 - 8**-0.5, 0.5, 0.5 + 8**-0.5])
    assert hard.predict_proba(points)[:, 1].tolist() == [0, 1, 1]


def test_a_key_too_large_to_hold_is_refused():
    with pytest.raises(xb.InputError, match="k ≤ 16, not 17"):
        xb.make_space("published", 4096).published_key(17)
    with pytest.raises(xb.InputError, match="k must be"):
        xb.make_space("published", 4).published_key(0)
