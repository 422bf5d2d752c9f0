import numpy as np
import pandas as pd
import pytest

import xaibench as xb


@pytest.fixture
def space():
    return xb.make_space("funnel", 4, 1000)


def test_every_row_costs_one_and_a_batch_past_the_budget_costs_nothing(space):
    problem = space.problem(10)
    problem.predict(space.background[:4])
    problem.predict_proba(space.source)
    with pytest.raises(xb.BudgetExhausted, match=r"6 rows.*5 of 10"):
        problem.predict(space.background[:6])
    assert problem.remaining == 5
    assert len(problem.predict(space.background[:5])) == 5
    assert problem.predict(np.zeros((0, 4))).shape == (0,)


@pytest.mark.parametrize("name", ["budget", "remaining"])
def test_the_meter_cannot_be_set(space, name):
    with pytest.raises(AttributeError):
        setattr(space.problem(10), name, 1000)


def test_nothing_public_leads_to_the_space_or_can_change_it(space):
    problem = space.problem(10)
    for value in (getattr(problem, name) for name in dir(problem) if not name.startswith("_")):
        assert getattr(value, "__self__", value) is not space
    before = space.background.copy()
    problem.background[:] = 0
    assert (space.problem(10).background == before).all()


def test_the_random_stream_follows_the_seed_and_the_space(space):
    def first(space, seed):
        return space.problem(10, seed).rng.random()

    assert first(space, 0) == first(xb.make_space("funnel", 4, 1000), 0)
    assert len({first(space, 0), first(space, 1), first(xb.make_space("funnel", 4, 1001), 0)}) == 3


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        pd.DataFrame,
        lambda rows: rows.astype(np.float32),
        lambda rows: rows.astype(np.int64),
        lambda rows: rows.astype(">f8"),
        lambda rows: np.broadcast_to(rows, rows.shape),
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
    ],
)
def test_any_kind_of_array_gets_the_labels_of_float64_rows(convert):
    space = xb.make_space("published", 4)
    rows = np.rint(space.background[:200])
    labels = space.predict(rows)
    assert 0 < labels.mean() < 1
    assert (space.problem(200).predict(convert(rows)) == labels).all()
    assert [space.predict(row)[0] for row in rows] == labels.tolist()


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.zeros(3), r"shape \(n, 4\)"),
        (np.zeros((2, 5)), r"not \(2, 5\)"),
        (np.zeros((1, 2, 4)), "shape"),
        ([[1, 2, 3, 4], [1]], "rectangular"),
        ([["a"] * 4], "real numbers"),
        ([0, 0, np.nan, 0], "NaN"),
        ([0, -np.inf, 0, 0], "infinity"),
    ],
)
def test_a_bad_query_names_its_cause_and_costs_nothing(space, rows, cause):
    problem = space.problem(10)
    for predict in (problem.predict, problem.predict_proba):
        with pytest.raises(xb.InputError, match=cause):
            predict(rows)
    assert problem.remaining == 10


def test_points_lie_on_their_rays(space):
    problem = space.problem(0)
    offsets = (problem.points(["+0-0", "000-"], [2, 3]) - space.source) / space.scale
    assert offsets == pytest.approx(np.array([[2**0.5, 0, -(2**0.5), 0], [0, 0, 0, -3]]))
    assert problem.points("+0-0", [1, 2, 3]).shape == (3, 4)
    with pytest.raises(xb.InputError, match="one for each"):
        problem.points(["+0-0", "000-"], [1, 2, 3])


def test_a_budget_past_the_limit_is_refused():
    with pytest.raises(xb.InputError, match="at most 65,536 rows"):
        xb.make_space("plane", 4096).problem(100 * 4096)
