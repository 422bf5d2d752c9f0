"""What holds of every answer: it is legal, near, free of needless changes, and works as printed."""

import contextlib
import io
import itertools
import re
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_digits, load_wine
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import xaibench as xb

pytestmark = pytest.mark.filterwarnings("error")

rng = np.random.default_rng(0)
LOANS = pd.DataFrame(
    {
        "income": rng.normal(50_000, 12_000, 500),
        "rate": rng.normal(0.02, 0.005, 500).astype(np.float32),
        "children": rng.integers(0, 4, 500),
        "home": rng.choice(["own", "rent", "family"], 500),
    }
)
GRANTED = (
    LOANS["income"] / 12_000
    - LOANS["rate"] / 0.01
    - LOANS["children"] / 2
    + LOANS["home"].map({"own": 1.5, "rent": -1.5, "family": 0})
    > 1.4
).astype(int)
NUMBERS = LOANS.drop(columns="home")
NORMAL = rng.normal(size=(300, 3))


def linear():
    return make_pipeline(StandardScaler(), LogisticRegression())


def forest():
    return RandomForestClassifier(8, max_depth=5, random_state=0)


def distances(points, x, data):
    return np.linalg.norm(
        (np.asarray(points, float) - np.asarray(x)) / np.std(data, axis=0), axis=1
    )


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("dtype", [bool, float])
def test_one_hot_rows_and_whole_numbers_stay_legal(dtype, drop_first, as_array):
    frame = pd.get_dummies(LOANS, dtype=dtype, drop_first=drop_first)
    data = frame.to_numpy(float) if as_array else frame
    model = linear().fit(data, GRANTED)
    found = [xb.explain(model, data[row : row + 1], data) for row in range(4)]
    points = np.vstack([each.points.to_numpy(float) for each in found])
    assert set(points[:, 2]) <= {0, 1, 2, 3}
    assert set(map(tuple, points[:, 3:])) <= set(map(tuple, frame.to_numpy(float)[:, 3:]))
    assert any(each.ranking.clusters[:, 3:].any() for each in found)
    assert as_array or re.search(r"home [a-z(][a-z ()]+ → [a-z(]", "".join(map(str, found)))


def test_a_level_that_only_x_has_is_switched_off_with_the_rest():
    frame = pd.get_dummies(LOANS, dtype=int)
    x = frame[frame["home_rent"] == 1][:1]
    found = xb.explain(lambda rows: rows["home_own"], x, frame[frame["home_rent"] == 0])
    assert "home rent → own" in str(found)
    assert found.points.filter(like="home").to_numpy().tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("seed", range(4))
def test_no_level_is_switched_on_if_switching_one_off_is_enough(seed):
    frame = pd.get_dummies(pd.DataFrame({"job": list("bcdefa") * 9}), drop_first=True)
    found = xb.explain(lambda rows: rows["job_b"], frame[:1], frame, seed=seed)
    assert "job b → (dropped level)" in str(found)
    assert not found.points.any(axis=None)


def test_a_one_hot_group_is_frozen_by_its_name_and_a_level_by_its_column():
    frame = pd.get_dummies(LOANS)
    x = frame[frame["home_rent"]][:1]
    assert xb.explain(lambda rows: ~rows["home_rent"], x, frame, frozen="home").points.empty
    found = xb.explain(lambda rows: ~rows["home_rent"], x, frame, frozen="home_family")
    assert found.points["home_own"].tolist() == [True]


@pytest.mark.parametrize("dtype", [object, "string", "category"])
def test_a_table_of_only_categories(dtype):
    rows = list(itertools.product(["rent", "own", "family"], "abcd", ["no", "yes"]))
    data = pd.DataFrame(rows, columns=["home", "job", "car"]).astype(dtype)

    def model(rows):
        assert rows.dtypes.equals(data.dtypes)
        return ((rows["home"] == "own") & (rows["job"] == "c")).to_numpy(bool)

    found = xb.explain(model, data.iloc[0], data, category_cost=2)
    assert "home rent → own; job a → c\n" in str(found)
    assert found.ranking.distances == pytest.approx([8**0.5])
    assert found.frame[["from", "to"]].to_numpy().tolist() == [["rent", "own"], ["a", "c"]]


def test_kinds_overrule_what_was_assumed():
    data = pd.DataFrame({"zip": [10, 20, 90] * 9, "age": range(27)})
    found = xb.explain(lambda rows: rows["zip"] > 50, data[:1], data, kinds={"zip": "category"})
    assert (found.points["zip"].tolist(), found.ranking.distances.tolist()) == ([90], [1])
    found = xb.explain(lambda rows: rows["age"] > 5.2, data[:1], data, kinds={"age": "continuous"})
    assert found.points["age"].tolist() == pytest.approx([5.2], abs=0.01)
    assert found.kinds == {"zip": "whole", "age": "continuous"}


def nearest_in_polytope(normals, margins, room):
    """The least |z| within the bounds such that margins + normals · z ≥ 0."""
    solved = optimize.minimize(
        lambda z: (z @ z, 2 * z),
        np.zeros(normals.shape[1]),
        jac=True,
        bounds=room.T,
        constraints=optimize.LinearConstraint(normals, -margins),
        method="SLSQP",
    )
    return np.sqrt(solved.fun) if solved.success else np.inf


@pytest.mark.parametrize("row", [0, 70, 150])
@pytest.mark.parametrize("aim", [False, True])
@pytest.mark.parametrize("kind", [LogisticRegression, RidgeClassifier])
def test_a_linear_models_nearest_point_is_found(kind, aim, row):
    data, labels = load_wine(return_X_y=True)
    data = StandardScaler().fit_transform(data)
    model, x = kind().fit(data, labels), data[row]
    scores, room = model.decision_function([x])[0], np.array([data.min(0), data.max(0)]) - x
    targets = [c for c in range(3) if c != scores.argmax()][: 1 if aim else 2]
    exact = min(
        nearest_in_polytope(model.coef_[c] - model.coef_, scores[c] - scores, room) for c in targets
    )
    found = xb.explain(model, x, data, target=targets[0] if aim else None)
    assert 0.999 * exact <= found.ranking.distances[0] <= 1.02 * exact


@pytest.mark.parametrize("row", range(3))
def test_the_best_pair_of_features_is_found(row):
    data = np.random.default_rng(row).normal(size=(200, 40))
    weights = np.random.default_rng(row).normal(size=40) / data.std(axis=0)
    found = xb.explain(
        lambda rows: 1 / (1 + np.exp(3 - rows @ weights)), np.zeros(40), data, max_order=2
    )
    best = np.sort(np.abs(weights * data.std(axis=0)))[-2:]
    assert found.ranking.distances[0] == pytest.approx(3 / np.linalg.norm(best), rel=0.005)
    assert (np.abs(found.ranking.clusters).sum(axis=1) <= 2).all()


@pytest.mark.parametrize("model", [forest(), DecisionTreeClassifier(random_state=0)])
def test_a_small_integer_table_gets_the_nearest_of_its_whole_grid(model):
    grid = np.indices((9, 7, 12, 5)).reshape(4, -1).T
    data = grid[np.random.default_rng(0).permutation(len(grid))[:400]]
    labels = model.fit(data, data[:, 0] * data[:, 1] + data[:, 2] > 25).predict(grid)
    for x in data[:8]:
        found = xb.explain(model, x, data)
        exact = distances(grid[labels != found.label], x, data).min()
        assert found.ranking.distances[0] <= 1.05 * exact


def test_other_features_go_on_past_a_bound():
    found = xb.explain(
        lambda rows: rows[:, 0] + rows[:, 1] > 3.1, [0, 0, 0], NORMAL, bounds={0: (None, 1)}
    )
    assert found.points.to_numpy()[0] == pytest.approx([1, 2.1, 0], abs=0.01)


@pytest.mark.parametrize("frozen", [[], [2]])
def test_a_flip_that_only_a_row_of_the_data_has_is_found(frozen):
    data = np.random.default_rng(0).normal(size=(9000, 3))
    data[:, 2] = data[:, 2] > 0
    needle = data[np.linalg.norm(data, axis=1).argsort()[8000]]
    found = xb.explain(
        lambda rows: (rows == needle).all(axis=1), [0, 0, needle[2]], data, frozen=frozen
    )
    assert found.points.to_numpy().tolist() == [needle.tolist()]


def test_no_row_of_the_data_is_a_nearer_flip():
    data, labels = load_digits(return_X_y=True)
    data = data[:300, 18:24] + np.random.default_rng(0).random((300, 6))
    model = KNeighborsClassifier(1).fit(data, labels[:300] == 3)
    for x in data[:4]:
        found = xb.explain(model, x, data)
        flips = data[model.predict(data) != found.label]
        assert found.ranking.distances[0] <= distances(flips, x, data).min()


@pytest.mark.parametrize("row", range(4))
@pytest.mark.parametrize("make", [linear, forest])
def test_printed_answers_flip_and_need_every_change(make, row):
    levels = pd.CategoricalDtype(["own", "rent", "family"])
    encode = FunctionTransformer(lambda rows: pd.get_dummies(rows.astype({"home": levels})))
    model, x = make_pipeline(encode, make()).fit(LOANS, GRANTED), LOANS.iloc[[row]]
    found = xb.explain(model, x, LOANS)
    lines = [re.findall(r"(\w+) \S+ → ([^;\s]+)", line) for line in str(found).splitlines()]
    answers = [{n: to if n == "home" else float(to) for n, to in line} for line in lines if line]
    assert len(answers) == len(found.points) > 0
    for changes in answers:
        typed = x.assign(**changes)
        undone = [typed.assign(**{name: x[name]}) for name in changes]
        flips = model.predict(pd.concat([typed, *undone])) != found.label
        assert flips.tolist() == [True] + [False] * len(changes)


def test_long_answers_are_printed_in_full_and_are_no_near_copies():
    data = np.random.default_rng(0).normal(size=(200, 20))
    found = xb.explain(lambda rows: 1 / (1 + np.exp(4 - rows.sum(axis=1))), np.zeros(20), data)
    moved = found.ranking.clusters != 0
    assert [line.count("→") for line in str(found).splitlines()[2:]] == moved.sum(axis=1).tolist()
    assert moved.sum(axis=1)[0] == 20
    assert len(moved) == 8
    for one, other in itertools.combinations(moved, 2):
        assert 3 * (one & other).sum() <= 2 * max(one.sum(), other.sum())


def test_a_change_that_gains_next_to_nothing_is_left_out():
    found = xb.explain(lambda rows: 1 / (1 + np.exp(1 - rows @ [1, 0.02, 0])), [0, 0, 0], NORMAL)
    assert found.ranking.strings == ["+00"]


def test_columns_that_cannot_be_changed_reach_the_model_untouched():
    others = {"id": np.arange(300) + 2**60, "day": pd.date_range("2020", periods=300)}
    data = pd.DataFrame({"a": NORMAL[:, 0], **others, "tags": [[1, 2]] * 300})
    found = xb.explain(lambda rows: rows["a"] > 2, data.iloc[3], data, frozen="tags")
    assert found.fixed == {"id": "too large", "day": "not numeric", "tags": "frozen"}
    assert found.points.iloc[0, 1:].tolist() == data.iloc[3, 1:].tolist()


def test_a_bound_on_one_column_keeps_the_range_of_the_others():
    data = np.abs(NORMAL)

    def cheap(rows):
        return rows[:, 1] < -0.5

    assert xb.explain(cheap, data[0], data, bounds={0: (0, 9)}).points.empty
    assert xb.explain(cheap, data[0], data, bounds={1: "only down"}).points.empty
    assert len(xb.explain(cheap, data[0], data, bounds={1: (-np.inf, None)}).points)
    assert len(xb.explain(cheap, data[0], data, bounds=None).points)


@pytest.mark.parametrize(("way", "expected"), [("only up", "+"), ("only down", "-")])
def test_a_column_may_go_only_one_way(way, expected):
    grades = pd.Categorical.from_codes(np.arange(300) % 3, list("cba"), ordered=True)
    data = pd.DataFrame({"age": NORMAL[:, 0], "grade": grades})
    x = {"age": 0, "grade": "b"}
    found = xb.explain(lambda rows: rows["age"].abs() > 1, x, data, bounds={"age": way})
    assert found.ranking.strings == [expected + "0"]
    found = xb.explain(lambda rows: rows["grade"] != "b", x, data, bounds={"grade": way})
    assert found.points["grade"].tolist() == ["a" if expected == "+" else "c"]


def test_polars_and_sparse_tables_reach_a_function_as_they_are():
    pl = pytest.importorskip("polars")
    data = pl.DataFrame(LOANS.to_dict("list"))
    rule = (pl.col("home") == "own") & (pl.col("children") < 2)
    x = data.filter((pl.col("home") == "rent") & (pl.col("children") == 3))[0]
    found = xb.explain(lambda rows: rows.select(rule).to_series(), x, data)
    assert "children 3 → 1; home rent → own" in str(found)

    counts = sparse.csr_matrix(NUMBERS.to_numpy(float))
    found = xb.explain(
        lambda rows: rows[:, 2].toarray() > 2, counts[int(LOANS["children"].idxmin())], counts
    )
    assert "column 2 0 → 3" in str(found)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "catboost"])
def test_boosters_with_their_own_categories(library):
    module = pytest.importorskip(library)
    data = LOANS.astype({"home": "category"}).rename(columns={"income": "net income"})
    if library == "lightgbm":
        options = {"objective": "binary", "verbose": -1, "num_threads": 1}
        model = module.train(options, module.Dataset(data, GRANTED), 10)
        predict = model.predict
    elif library == "xgboost":
        rows = module.DMatrix(data, GRANTED, enable_categorical=True)
        model = module.train({"objective": "binary:logistic", "nthread": 1}, rows, 10)
        predict = model.inplace_predict
    else:
        model = module.CatBoostClassifier(10, verbose=0, allow_writing_files=False, thread_count=1)
        predict = model.fit(data, GRANTED, cat_features=["home"]).predict
    found = xb.explain(model, data.iloc[0], data.iloc[:, ::-1])
    assert "home" in set(found.frame["feature"])
    assert ((predict(found.points[data.columns]) > 0.5) != found.label).all()


def test_printing_needs_no_unicode():
    data = pd.DataFrame(NORMAL, columns=["年齢", "b", "c"])
    found = xb.explain(lambda rows: rows["年齢"] > 1, [0, 0, 0], data)
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "cp1252")) as stream:
        print(found, flush=True)
    assert rb"\u5e74\u9f62 0 -> 1" in stream.buffer.getvalue()


def test_memory_stays_small_on_a_wide_table():
    data = np.random.default_rng(0).normal(size=(100, 400))
    tracemalloc.start()
    found = xb.explain(
        lambda rows: 1 / (1 + np.exp(2 - rows[:, 7] - rows[:, 300])), data[0] * 0, data, max_order=2
    )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.points.iloc[0, [7, 300]].tolist() == pytest.approx([1, 1], abs=0.2)
    assert peak < 500e6
