import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.compose import ColumnTransformer
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import xaibench as xb
from xaibench.studies.breast_cancer import fit_logistic, split

pytestmark = pytest.mark.filterwarnings("error")

NOISE = np.random.default_rng(0).standard_normal((400, 3))
UNIT = NOISE / NOISE.std(axis=0)


class Spy:
    """A model that keeps every batch that it is sent."""

    def __init__(self, model):
        self.model, self.classes_, self.batches = model, model.classes_, []

    def predict(self, rows):
        self.batches.append(rows)
        return self.model.predict(rows)

    def predict_proba(self, rows):
        self.batches.append(rows)
        return self.model.predict_proba(rows)


@pytest.fixture(scope="module")
def cancer():
    train, test, labels, _ = split()
    return fit_logistic(train, labels), test, train


@pytest.fixture(scope="module")
def iris():
    data = load_iris(as_frame=True)
    names = data.target_names[data.target]
    return LogisticRegression(max_iter=1000).fit(data.data, names), data.data


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "note": rng.choice(["paid early", "paid late", "new client"], 300),
            "region": pd.Categorical(rng.choice(["north", "south"], 300)),
            "owner": rng.random(300) < 0.5,
            "accounts": rng.integers(0, 9, 300).astype(np.uint8),
            "cards": pd.array(rng.integers(0, 5, 300), dtype="Int64"),
            "income": rng.normal(50_000, 15_000, 300).astype(np.float32),
            "debt": rng.gamma(2, 4000, 300),
            "age": rng.normal(40, 10, 300),
            "year": 2020,
        }
    )
    risk = data["debt"] / 4000 - data["income"] / 15_000 + data["accounts"] / 2 + data["cards"] / 2
    labels = np.where(risk > risk.median(), "refused", "granted")
    data.loc[::7, "age"] = np.nan
    data.loc[3::11, "cards"] = pd.NA
    numbers = ["accounts", "cards", "income", "debt", "age", "year"]
    columns = ColumnTransformer(
        [
            ("text", CountVectorizer(), "note"),
            ("category", OneHotEncoder(), ["region", "owner"]),
            ("number", make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        ]
    )
    return make_pipeline(columns, LogisticRegression()).fit(data, labels), data


@pytest.mark.parametrize("max_order", [None, 3])
def test_calls_rows_and_bounds_are_kept(cancer, max_order):
    _, test, train = cancer
    spy = Spy(RandomForestClassifier(10, random_state=0).fit(train, split()[2]))
    x = test.iloc[np.abs(spy.model.predict_proba(test)[:, 0] - 0.5).argmin()]
    found = xb.explain(spy, x, train, max_order=max_order)
    sent = pd.concat(spy.batches)
    assert len(spy.batches) <= 300
    assert found.queries == len(sent) <= 30_000
    assert (sent.min() >= np.minimum(train.min(), x) - 1e-9).all()
    assert (sent.max() <= np.maximum(train.max(), x) + 1e-9).all()
    assert len(found.points) >= 5
    assert (spy.predict(found.points) != found.label).all()
    assert ((found.points != x).sum(axis=1) <= (max_order or 30)).all()


def test_a_pipeline_over_mixed_columns(loans):
    model, data = loans
    spy, x = Spy(model), data.iloc[0]
    found = xb.explain(spy, x[::-1], data, k=5, frozen="debt")
    assert found.fixed == {
        "debt": "frozen",
        "age": "missing in x",
        "year": "constant",
    }
    assert all(batch.dtypes.equals(data.dtypes) for batch in spy.batches)
    assert len(found.points) == 5
    assert not found.points.duplicated().any()
    assert model.predict(found.points).tolist() == found.labels
    assert found.label not in found.labels

    numbers, categories = ["owner", "accounts", "cards", "income"], ["note", "region"]
    assert set(found.frame["feature"]) <= {*numbers, *categories}
    values, start = found.points[numbers].astype(float), x[numbers].astype(float)
    offsets = (values - start) / data[numbers].astype(float).std(ddof=0)
    changed = (found.points[categories].astype(str) != x[categories]).sum(axis=1)
    assert found.ranking.distances == pytest.approx(np.sqrt((offsets**2).sum(axis=1) + changed))
    assert (np.diff(found.ranking.distances) >= 0).all()
    for words in ("age (missing in x)", "Whole numbers: accounts, cards.", "Yes or no: owner."):
        assert words in str(found)
    assert "Categories, at a distance of 1 a change: note, region." in str(found)


def test_a_target_is_the_only_flip_that_counts(iris):
    model, data = iris
    assert set(xb.explain(model, data.iloc[0], data).labels) == {"versicolor"}
    assert set(xb.explain(model, data.iloc[60], data, target="virginica").labels) == {"virginica"}
    assert set(xb.explain(model, data.iloc[60], data, target="setosa").labels) == {"setosa"}


def test_columns_reach_the_model_as_it_was_fitted(iris):
    model, data = iris
    expected = xb.explain(model, data.iloc[60], data).ranking
    assert xb.explain(model, data.iloc[60].to_numpy(), data.to_numpy()).ranking == expected
    reversed_ = data.iloc[:, ::-1]
    found = xb.explain(model, reversed_.iloc[60].to_numpy(), reversed_)
    assert found.ranking == xb.Ranking(expected.clusters[:, ::-1])


@pytest.mark.parametrize("threshold", [0.2, 0.49, 0.499, 0.501, 0.8])
def test_predict_decides_even_where_probabilities_disagree(threshold):
    labels = NOISE[:, 0] + np.random.default_rng(1).standard_normal(400) > 0
    model = FixedThresholdClassifier(LogisticRegression(), threshold=threshold).fit(UNIT, labels)
    found = xb.explain(model, [-1, 0, 0], UNIT)
    assert model.predict(found.points.to_numpy()).all()
    assert model.predict_proba(found.points.to_numpy())[0, 1] == pytest.approx(threshold, abs=3e-3)


@pytest.mark.parametrize(
    "model",
    [
        lambda rows: rows[:, 1] > 1,
        lambda rows: np.where(rows[:, 1] > 1, "yes", "no").tolist(),
        lambda rows: np.where(rows[:, 1] > 1, 7.0, 3.0),
        lambda rows: 1 / (1 + np.exp(1 - rows[:, 1])),
        lambda rows: 1 / (1 + np.exp(rows[:, [1]] - 1)),
        lambda rows: 1 / (1 + np.exp(np.outer(rows[:, 1] - 1, [1, -1]))),
    ],
)
def test_a_function_may_return_labels_or_probabilities(model):
    found = xb.explain(model, np.zeros(3), UNIT, k=5)
    assert found.ranking.strings == ["0+0"]
    assert found.ranking.distances == pytest.approx([1], rel=1e-3)
    assert found.importances.tolist() == [0, 1, 0]


@pytest.mark.parametrize("shape", ["ovo", "ovr"])
def test_a_decision_function_guides_if_it_scores_each_class(shape):
    model = SVC(decision_function_shape=shape).fit(UNIT, np.digitize(UNIT[:, 0], [-1, 0, 1]))
    found = xb.explain(model, [-0.5, 0, 0], UNIT, target=3)
    steps = np.linspace(0, 3, 300)
    along_the_axis = steps[model.predict(np.outer(steps - 0.5, [1, 0, 0])) == 3].min()
    assert found.ranking.distances[0] <= along_the_axis


def test_the_first_flip_is_found_on_a_ray_that_flips_back():
    def bands(rows):
        return (np.abs(rows[:, 0] - 0.6) < 0.1) | (rows[:, 0] > 2)

    assert xb.explain(bands, np.zeros(3), UNIT).ranking.distances[0] == pytest.approx(0.5, rel=1e-3)


def test_a_flip_that_ends_before_any_ray_does_is_found():
    found = xb.explain(lambda rows: np.abs(rows[:, 0] - 0.6) < 0.1, np.zeros(3), UNIT, k=1)
    assert found.ranking.distances == pytest.approx([0.5], rel=1e-3)


def test_one_movable_column_is_enough():
    found = xb.explain(lambda rows: rows[:, 0] < -1, [0], UNIT[:, :1])
    assert found.ranking.strings == ["-"]


def test_no_flip_is_a_result():
    found = xb.explain(lambda rows: np.zeros(len(rows)), np.zeros(3), UNIT, max_order=2)
    assert f"{found.queries:,} queries. Raise budget or max_order" in str(found)
    assert found.frame.empty
    assert found.points.shape == (0, 3)
    assert (found.importances == 0).all()


@pytest.mark.parametrize("budget", [10, 25, 60, 150, 400])
@pytest.mark.parametrize("soft", [False, True])
def test_a_small_budget_is_kept_and_reports_only_flips(iris, budget, soft):
    model, data = iris
    found = xb.explain(model if soft else model.predict, data.iloc[70], data, budget=budget)
    assert found.queries <= budget
    assert found.label not in found.labels
    assert budget < 25 or len(found.points)


def test_the_seed_fixes_the_result_and_the_inputs_are_untouched(loans):
    model, data = loans
    before = data.copy()
    first, second = (xb.explain(model, data.iloc[[1]], data, budget=600, seed=3) for _ in range(2))
    pd.testing.assert_frame_equal(first.points, second.points)
    pd.testing.assert_frame_equal(data, before)


def test_plots_show_the_features_that_move_under_their_own_names():
    data = pd.DataFrame(UNIT, columns=["$a_$", "b", "c"])
    found = xb.explain(lambda rows: rows.sum(axis=1) > 1, data.iloc[0] * 0, data, frozen=["c"])
    for plot in (found.plot_clusters, found.plot_importances):
        ax = plot(Figure().subplots())
        ax.figure.draw_without_rendering()
        assert [label.get_text() for label in ax.get_yticklabels()] == ["$a_$", "b"]


def test_bad_calls_name_their_cause(iris, loans):
    model, data = iris
    x = data.iloc[0]
    cases = {
        "not fitted": lambda: xb.explain(LogisticRegression(), x, data),
        "regressor": lambda: xb.explain(LinearRegression().fit(data, data.index), x, data),
        "neither a label": lambda: xb.explain(lambda rows: rows.sum(axis=1), x, data),
        "sum to 1": lambda: xb.explain(lambda rows: rows, x, data),
        "x lacks": lambda: xb.explain(model, x[1:], data),
        "one value for each": lambda: xb.explain(model, [1, 2], data),
        "one row": lambda: xb.explain(model, data[:2], data),
        "fitted on the columns": lambda: xb.explain(model, x[1:], data.iloc[:, 1:]),
        "frozen names": lambda: xb.explain(model, x, data, frozen=["petal"]),
        "bounds names": lambda: xb.explain(model, x, data, bounds={"petal": (0, 1)}),
        "outside its bounds": lambda: xb.explain(model, x, data, bounds={x.index[0]: (0, 1)}),
        "No column may move": lambda: xb.explain(model, x, data, frozen=data.columns),
        "only up": lambda: xb.explain(model, x, data, bounds={x.index[0]: "up"}),
        "no bounds": lambda: xb.explain(
            *loans[:1], loans[1][:1], loans[1], bounds={"note": (0, 1)}
        ),
        "positive number": lambda: xb.explain(model, x, data, category_cost=0),
        "Unknown target": lambda: xb.explain(model, x, data, target="rose"),
        "already gives": lambda: xb.explain(model, x, data, target="setosa"),
        "past the limit": lambda: xb.explain(model, x, data, budget=10**12),
        "holds 2.37": lambda: xb.explain(
            loans[0], {**loans[1].iloc[1], "accounts": 2.37}, loans[1]
        ),
    }
    for cause, call in cases.items():
        with pytest.raises(xb.InputError, match=cause):
            call()
