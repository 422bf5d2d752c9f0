"""What each family promises beyond the conformance test, and that the suites stay as they are."""

import hashlib

import numpy as np
import pytest

import xaibench as xb
from xaibench.spaces import coupled, radii
from xaibench.spaces.generated import instance_streams
from xaibench.spaces.registry import build_space
from xaibench.spaces.suites import SUITES

# A change to a suite's spaces or scores needs a new revision, and a new line here. Never edit one.
FINGERPRINTS = {
    ("standard", 1): "cf97b58bbf90bdfd",
    ("soft", 1): "2b82f10a6d7df07d",
    ("quick", 1): "984e2e687a2ea480",
    ("trained", 1): "936c56bd7da663d0",
    ("gradient", 1): "9137890d784af983",
}


def fingerprint(suite):
    digest = hashlib.sha256(repr(suite.budget_per_dim).encode())
    for family in suite.families:
        for dim in suite.dims:
            for instance in suite.instances:
                space = build_space(family, dim, instance, suite.access)
                truth, rows = space.truth(), space.background[:20]
                near_miss = np.roll(truth.clusters, 1, axis=0)[:5]
                numbers = [
                    *(np.abs(part).sum() for part in (space.source, space.scale, rows)),
                    *space.predict_proba(rows)[:, 1],
                    *truth.distances,
                    # First regret is left out, as it came later than the first fingerprints.
                    *xb.score(space, near_miss)[:3],
                ]
                # Six digits, so that last-digit differences between machines do not show.
                text = [space.label, truth.strings, [f"{number:.5e}" for number in numbers]]
                digest.update(repr(text).encode())
    return digest.hexdigest()[:16]


@pytest.mark.parametrize("name", SUITES)
def test_a_suite_does_not_change_without_a_new_revision(name):
    assert fingerprint(SUITES[name]) == FINGERPRINTS[name, SUITES[name].revision]


@pytest.mark.parametrize("family", ["funnel", "sparse", "basins", "coupled"])
@pytest.mark.parametrize("dim", [2, 16, 128])
def test_radii_run_from_three_tenths_of_root_d_and_average_root_d(family, dim):
    space = xb.make_space(family, dim, 1000)
    typical = xb.cluster_of(np.random.default_rng(0).standard_normal((4000, dim)))
    assert space.truth(1).distances[0] == pytest.approx(0.3 * dim**0.5)
    assert space.flip_distance(typical).mean() == pytest.approx(dim**0.5, rel=0.05)


def test_sparse_cycles_through_the_orders():
    def orders(dim):
        spaces = (xb.make_space("sparse", dim, instance) for instance in range(10))
        return [np.count_nonzero(space.truth(1).clusters) for space in spaces]

    assert orders(64) == [1, 2, 3, 4, 5, 6, 7, 8, 1, 2]
    assert orders(4) == [1, 2, 3, 4, 1, 2, 3, 4, 1, 2]


def test_an_unknown_family_lists_the_choices():
    with pytest.raises(xb.InputError, match=r"'funel'.*funnel, sparse"):
        xb.make_space("funel", 4)


@pytest.mark.parametrize("family", ["plane", "sphere", "network", "deep"])
@pytest.mark.parametrize("instance", range(1000, 1004))
def test_gradients_equal_finite_differences(family, instance):
    space = xb.make_space(family, 8, instance, gradients=True)
    problem, steps = space.problem(5), np.diag(1e-6 * space.scale)
    rows = space.source + space.scale * np.random.default_rng(0).normal(size=(5, 8)) / 3
    probabilities, gradients = problem.proba_and_gradient(rows)
    assert problem.remaining == 0
    assert probabilities == pytest.approx(space.predict_proba(rows))
    for row, slopes in zip(rows, gradients, strict=True):
        rise = space.predict_proba(row + steps)[:, 1] - space.predict_proba(row - steps)[:, 1]
        assert slopes * space.scale == pytest.approx(rise / 2e-6, abs=1e-7)


def test_what_a_family_lacks_is_refused():
    with pytest.raises(xb.InputError, match=r"forest has no gradients.*plane, sphere, network"):
        xb.make_space("forest", 4, gradients=True)
    with pytest.raises(xb.InputError, match=r"d = 2, 4, .*128, but not at 5"):
        xb.make_space("forest", 5)
    problem = xb.make_space("network", 4, soft=True).problem(1)
    with pytest.raises(xb.InputError, match="--suite gradient"):
        problem.gradient(problem.source)
    assert problem.remaining == 1


def test_a_secret_instance_shows_nothing_of_the_stream_that_draws_its_model():
    instance = 2**40 + 7
    space = xb.make_space("plane", 16, instance)
    seen, hidden = instance_streams(5, 16, instance)
    assert space.scale == pytest.approx(10 ** seen.uniform(-2, 2, 16))
    axis = hidden.standard_normal(16)
    assert space.boundary.axis == pytest.approx(axis / np.linalg.norm(axis))
    # Seeded with the instance itself, the stream could be run backwards to it.
    plain = np.random.RandomState([5, 16, *divmod(instance, 2**32)[::-1]])
    assert not np.isin(space.scale, 10 ** plain.uniform(-2, 2, 1000)).any()


@pytest.mark.parametrize("family", ["funnel", "basins", "coupled"])
def test_the_narrow_and_the_wide_kernel_agree_also_at_the_source(family, monkeypatch):
    space = xb.make_space(family, 7, 1000, soft=True)
    rows = np.vstack([space.source, space.problem(0).points(space.truth().clusters, 1.0)])
    narrow = space.predict_proba(rows)
    for module in (radii, coupled):
        monkeypatch.setattr(module, "NARROW", 0)
    assert narrow == pytest.approx(space.predict_proba(rows), rel=1e-12)
