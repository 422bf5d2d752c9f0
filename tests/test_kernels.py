"""Every kernel on a small input, against a slow reference.

`make test-uncompiled` runs these with Numba off, so that an index out of bounds raises an error.
"""

import numpy as np
import pytest

import xaibench as xb
from tests import naive
from tests.models.kinds import SMOOTH, TREES, check_against_predict, fitted, table
from xaibench.spaces.registry import STANDARD_FAMILIES
from xaibench.studies.table.dfest import published_dfest


@pytest.mark.parametrize("dim", [3, 33])
@pytest.mark.parametrize("family", STANDARD_FAMILIES)
def test_the_generated_families(family, dim):
    space = xb.make_space(family, dim, 1000, soft=True)
    rows = space.background[: 130 if dim == 3 else 10]
    margins = np.array([naive.margin(family, space, row) for row in rows])
    assert (space.predict(rows) == space.label ^ (margins >= 0)).all()
    flip = 0.5 + margins / (2 * np.sqrt(1 + margins**2))
    assert space.predict_proba(rows)[:, 1 - space.label] == pytest.approx(flip)
    truth = space.truth(3)
    assert truth.distances == pytest.approx(naive.flip_distances(space, truth.clusters))
    with pytest.raises(xb.InputError, match="NaN"):
        space.predict(np.full(dim, np.nan))


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ["forest", "boosting", "logistic", "deep mlp"])
def test_trees_and_networks(kind, classes):
    data, labels = table(0, classes, dim=3, rows=100)
    model = fitted((TREES | SMOOTH)[kind](), data, labels)
    space = xb.model_space(model, data[0], data[:2] + data[2:4] / 2)
    assert space.exact
    check_against_predict(space, model.predict, steps=50)
    if space.access == "gradients":
        steps = np.diag(1e-6 * space.scale)
        ahead, behind = (space.predict_proba(data[0] + side * steps)[:, 1] for side in (1, -1))
        slopes = space.problem(1).gradient(data[0])[0]
        assert slopes * space.scale == pytest.approx((ahead - behind) / 2e-6, abs=1e-7)


@pytest.mark.parametrize("method", ["dfest", "dfest-plus", "random-rays"])
@pytest.mark.parametrize(
    ("family", "dim", "options"),
    [
        ("funnel", 5, {}),
        ("coupled", 9, {}),
        ("basins", 4, {"soft": True}),
        ("boosting", 4, {"soft": True}),
        ("network", 4, {"gradients": True}),
    ],
)
def test_the_searches(method, family, dim, options):
    space = xb.make_space(family, dim, 0, **options)
    problem = space.problem(100 * dim)
    answer = xb.get_method(method)(problem)
    assert xb.score(space, answer).regret < 0.7
    assert (space.predict(problem.flips_seen()) != space.label).all()


def test_published_dfest():
    space = xb.make_space("published", 2)
    answer, _ = published_dfest(space, 20, 8, np.random.default_rng(0))
    assert answer.strings[0] == space.truth().strings[0]
