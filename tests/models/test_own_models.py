"""The key of a user's model, against that model's own predict."""

import pickle
from collections import Counter

import cloudpickle
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, preprocessing, svm, tree
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import xaibench as xb
from tests.models import kinds
from tests.models.kinds import SMOOTH, TREES, check_against_predict, fitted, table
from xaibench.spaces import own
from xaibench.spaces.own import OwnModel

SCALERS = [
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.RobustScaler,
    preprocessing.MaxAbsScaler,
]


def as_frames(model, row, features):
    def predict(values):
        rows = row.iloc[[0] * len(values)].reset_index(drop=True)
        return model.predict(rows.assign(**dict(zip(features, values.T, strict=True))))

    return predict


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", [*TREES, *SMOOTH])
def test_the_key_is_exact_bare_and_behind_scalers_for_arrays_and_frames(kind, classes):
    seen = Counter()
    for seed in range(3):
        data, labels = table(seed, classes)
        model = (TREES | SMOOTH)[kind]()
        if seed:
            model = make_pipeline(SCALERS[(seed + len(kind)) % 4](), model)
        if seed == 2:
            data = pd.DataFrame(data, columns=["a b", "c", "d", "e"])
        model = fitted(model, data, labels, seed)
        spaces = OwnModel(model, data)
        assert spaces.exact, spaces.why_measured
        for row in range(2):
            predict = as_frames(model, data[:1], data.columns) if seed == 2 else model.predict
            seen.update(check_against_predict(spaces.space(row), predict, steps=150))
    assert kind not in TREES or (seen["flips back"] and seen["ties"])


@pytest.mark.parametrize("kind", TREES)
def test_a_source_on_a_threshold_and_float32_rounding(kind):
    data, labels = table(5)
    # At this size float32 is coarser than a thousandth of a standard deviation.
    data[:, 0] += 2e4 * data[:, 0].std()
    model = fitted(TREES[kind](), data, labels)
    on_boundary = 0
    for row in range(3):
        space = xb.model_space(model, data[row], data)
        check_against_predict(space, model.predict, steps=50)
        truth = space.truth(1)
        # The last point before the flip, to the bit, lies on a threshold.
        inside, outside = space.problem(0).points(truth.clusters, [0, truth.distances[0] + 1e-9])
        for _ in range(70):
            middle = (inside + outside) / 2
            flipped = model.predict(middle[None]) != model.predict(inside[None])
            inside, outside = (inside, middle) if flipped else (middle, outside)
        space = xb.model_space(model, inside, data)
        check_against_predict(space, model.predict, steps=50)
        on_boundary += space.truth().distances[0] < 1e-9
        assert xb.score(space, space.truth()) == (0, 1, 0, 0)
    assert on_boundary == 3


@pytest.mark.parametrize("outputs", [1, 2, 4])
def test_a_torch_network(outputs):
    torch = pytest.importorskip("torch")
    nn, (data, _) = torch.nn, table(outputs)
    torch.manual_seed(outputs)
    hidden = nn.Linear(4, 12), nn.BatchNorm1d(12), nn.ReLU(), nn.Dropout(), nn.Linear(12, 8)
    module = nn.Sequential(nn.Sequential(*hidden), nn.ReLU(), nn.Linear(8, outputs))
    with torch.no_grad():
        for _ in range(30):
            module(torch.tensor(data).float())
        module[-1].bias -= module.eval()(torch.tensor(data).float()).median(dim=0).values
        module[-1].weight *= 10
        module[-1].bias *= 10

    def predict(rows):
        scores = module(torch.tensor(rows).float()).detach().numpy()
        return scores[:, 0] > 0 if outputs == 1 else scores.argmax(axis=1)

    for row in range(3):
        space = xb.model_space(module, data[row], data)
        assert (space.exact, space.access) == (True, "gradients")
        check_against_predict(space, predict, precision=1e-3)


@pytest.fixture(scope="module")
def mixed():
    data, labels = table(7, dim=3, rows=500)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(data, columns=["income", "debt", "rate"]).assign(
        home=pd.Categorical(rng.choice(["own", "rent", "family"], 500)),
        children=rng.choice([0, 1, 2, np.nan], 500),
        insured=rng.random(500) < 0.5,
        age=rng.integers(18, 80, 500),
        year=2020,
    )
    turned = (frame["home"] == "rent") ^ frame["children"].isna() ^ (frame["age"] > 60)
    return frame, labels ^ turned.to_numpy()


def encoded(estimator, sparse_threshold):
    numbers = preprocessing.StandardScaler(with_mean=False), ["rate", "age", "debt", "income"]
    categories = preprocessing.OneHotEncoder(), ["home", "children", "insured"]
    steps = make_column_transformer(categories, numbers, sparse_threshold=sparse_threshold)
    return make_pipeline(steps, estimator)


@pytest.mark.parametrize(
    "make",
    [
        TREES["histogram"],
        TREES["lightgbm"],
        lambda: kinds.xgboost(enable_categorical=True),
        lambda: encoded(kinds.xgboost(), 1.0),
        lambda: encoded(TREES["forest"](), 1.0),
        lambda: encoded(SMOOTH["mlp"](), 0.0),
    ],
)
def test_columns_that_cannot_move_are_held_fixed_and_named(mixed, make):
    data, labels = mixed
    model = fitted(make(), data, labels)
    spaces = OwnModel(model, data)
    assert spaces.exact, spaces.why_measured
    assert spaces.features == ["income", "debt", "rate", "age"]
    assert list(spaces.fixed) == ["home", "children", "insured", "year"]
    for row in range(5):
        predict = as_frames(model, data.iloc[[row]], spaces.features)
        check_against_predict(spaces.space(row), predict, steps=40)


@pytest.mark.parametrize(
    "make",
    [
        lambda: kinds.xgboost(booster="dart", rate_drop=0.3),
        lambda: kinds.lightgbm(boosting_type="rf", subsample=0.5, subsample_freq=1),
        lambda: kinds.lightgbm(sigmoid=2.0),
        lambda: ensemble.GradientBoostingClassifier(n_estimators=9, loss="exponential"),
        lambda: make_pipeline(preprocessing.QuantileTransformer(n_quantiles=50), TREES["tree"]()),
        lambda: make_pipeline(preprocessing.FunctionTransformer(np.negative), TREES["tree"]()),
        lambda: make_pipeline(PCA(3), LogisticRegression()),
        lambda: GridSearchCV(TREES["tree"](), {"max_depth": [3, 5]}, cv=2),
    ],
)
def test_less_common_settings_are_exact_too(make):
    data, labels = table(3)
    model = fitted(make(), data, labels)
    space = xb.model_space(model, data[0], data)
    assert space.exact
    check_against_predict(space, model.predict, steps=50)


def test_early_stopping_and_bare_boosters():
    data, labels = table(3)
    stopped = kinds.xgboost(early_stopping_rounds=2, learning_rate=1.5)
    stopped.fit(data[:200], labels[:200], eval_set=[(data[200:], labels[200:])], verbose=False)
    assert stopped.best_iteration + 1 < stopped.get_booster().num_boosted_rounds()
    light = fitted(kinds.lightgbm(), data, labels).booster_
    library, three = pytest.importorskip("xgboost"), table(3, classes=3)[1]
    hard = library.train(
        {"objective": "multi:softmax", "num_class": 3}, library.DMatrix(data, three)
    )
    for model, predict in [
        (hard, hard.inplace_predict),
        (stopped, stopped.predict),
        (stopped.get_booster(), lambda rows: stopped.get_booster().inplace_predict(rows) > 0.5),
        (light, lambda rows: light.predict(rows) > 0.5),
    ]:
        space = xb.model_space(model, data[0], data)
        assert space.exact
        check_against_predict(space, predict, steps=50)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kind", ["forest", "boosting", "huber", "mlp"])
def test_probabilities_are_the_models_and_pass_one_half_at_the_flip(kind, classes):
    data, labels = table(1, classes)
    names = np.array(["no", "yes", "zero", "zulu"])[labels]
    model = fitted((TREES | SMOOTH)[kind](), data, names)
    space, theirs = xb.model_space(model, data[0], data), model.predict_proba(data)
    flips = model.predict(data) != model.predict(data[:1])
    assert ((space.predict(data) != space.label) == flips).all()
    ours = space.predict_proba(data)
    if classes == 2:
        assert ours == pytest.approx(theirs)
    else:
        assert space.label == 0
        assert (ours[flips, 1] >= 0.5).all()
        assert (ours[~flips, 1] <= 0.5).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_a_networks_gradients_equal_finite_differences(classes):
    data, labels = table(2, classes)
    model = make_pipeline(preprocessing.StandardScaler(), SMOOTH["deep mlp"]())
    space = xb.model_space(fitted(model, data, labels), data[0], data)
    for row, slopes in zip(data, space.problem(20).gradient(data[:20]), strict=False):
        steps = np.diag(1e-6 * space.scale)
        rise = space.predict_proba(row + steps)[:, 1] - space.predict_proba(row - steps)[:, 1]
        assert slopes * space.scale == pytest.approx(rise / 2e-6, abs=1e-7)


class Contrary(tree.DecisionTreeClassifier):
    def predict(self, X):
        return super().predict(X) ^ (X[:, 0] > np.float64(self.tree_.threshold[0]))


@pytest.mark.parametrize(
    ("model", "why"),
    [
        (svm.SVC(), "SVC is no tree"),
        (MLPClassifier((5,), activation="tanh", max_iter=30), "MLPClassifier is no"),
        (make_pipeline(PCA(), tree.DecisionTreeClassifier(max_depth=2)), "mixes the features"),
        (make_pipeline(preprocessing.MinMaxScaler(clip=True), LogisticRegression()), "not match"),
        (Contrary(max_depth=1), "not match"),
    ],
)
def test_what_cannot_be_read_exactly_is_measured(model, why):
    data, labels = table(4, dim=2, rows=100)
    model = fitted(model, data, labels)
    spaces = OwnModel(model, data)
    assert why in spaces.why_measured
    assert not spaces.space(0).exact
    check_against_predict(spaces.space(0), model.predict, steps=100)


class Partial(tree.DecisionTreeClassifier):
    def predict(self, X):
        return super().predict(X) ^ (X[:, -1] == 1)


def test_a_copy_that_is_wrong_only_for_a_rare_fixed_value_is_not_used_there():
    data, labels = table(4, rows=2000)
    data[:, -1] = np.arange(2000) == 7
    model = fitted(Partial(max_depth=3), data, labels)
    assert OwnModel(model, data, places=range(7)).space(6).exact
    spaces = OwnModel(model, data, places=range(8))
    assert "does not match its own output around the row 7" in spaces.why_measured
    assert spaces.space(7).label == model.predict(data[7:8])[0]


@pytest.mark.parametrize(
    ("gap", "model"),
    [
        (0, xgboost.XGBClassifier(n_estimators=10, missing=0.0, n_jobs=1)),
        (-999, xgboost.XGBClassifier(n_estimators=10, missing=-999.0, n_jobs=1)),
        (0, lightgbm.LGBMClassifier(n_estimators=10, zero_as_missing=True, verbose=-1, n_jobs=1)),
    ],
)
def test_a_number_that_the_model_takes_for_a_gap_gets_the_models_own_answers(gap, model):
    data = np.random.default_rng(0).normal(size=(1000, 3))
    train, labels = data.copy(), data[:, 0] + data[:, 1] > 0
    train[:300, 1], labels[:300] = gap, data[:300, 2] > 0
    model.fit(train, labels.astype(int))
    assert xb.model_space(model, data[5], data).exact
    space = xb.model_space(model, train[5], data, max_order=1)
    assert not space.exact
    assert space.predict_proba(train[:300]) == pytest.approx(model.predict_proba(train[:300]))


def test_a_function_gets_a_measured_key_equal_to_the_exact_one():
    data, labels = table(4, dim=3)
    model = fitted(SMOOTH["mlp"](), data, labels)
    exact = xb.model_space(model, data[0], data)
    measured = xb.model_space(lambda rows: model.predict_proba(rows), data[0], data)
    assert (measured.exact, measured.access) == (False, "probabilities")
    assert measured.truth() == exact.truth()
    assert measured.truth().distances == pytest.approx(exact.truth().distances)
    assert xb.model_space(lambda rows: model.predict(rows), data[0], data).access == "labels"


def test_too_much_work_is_refused_with_what_to_lower(monkeypatch):
    data, labels = table(0, dim=50)
    model = fitted(LogisticRegression(), data, labels)
    with pytest.raises(xb.InputError, match=r"measured.*100,000 clusters.*lower max_order"):
        xb.model_space(lambda rows: model.predict(rows), data[0], data)
    with pytest.raises(xb.InputError, match=r"1,000,000 clusters.*lower max_order"):
        xb.model_space(model, data[0], data, max_order=6)
    monkeypatch.setattr(own, "MAX_MEASURING_SECONDS", -1)
    with pytest.raises(xb.InputError, match=r"s for each row.*lower max_order"):
        xb.model_space(lambda rows: model.predict(rows), data[0], data, max_order=2)


def test_bad_input_names_its_cause():
    data, labels = table(0)
    model = fitted(TREES["forest"](), data, labels)
    with pytest.raises(xb.InputError, match="regressor"):
        xb.model_space(LinearRegression().fit(data, labels), data[0], data)
    with pytest.raises(xb.InputError, match=r"no value in \[1\]"):
        xb.model_space(model, [0, np.nan, 0, 0], data)
    with pytest.raises(xb.InputError, match=r"move continuously.*0 \(yes/no\)"):
        xb.model_space(model, np.zeros(4), 1.0 * (data > np.median(data, axis=0)))
    with pytest.raises(xb.InputError, match="NaN"):
        xb.model_space(model, data[0], data).predict([0, np.inf, 0, 0])


def test_the_fingerprint_follows_the_model_the_data_and_the_order():
    data, labels = table(0)
    one, other = (fitted(TREES["forest"](), data, labels, seed) for seed in (0, 1))
    spaces = OwnModel(one, data)
    assert OwnModel(pickle.loads(pickle.dumps(one)), data.copy()).fingerprint == spaces.fingerprint
    changed = OwnModel(other, data), OwnModel(one, data[::-1]), OwnModel(one, data, 2)
    assert len({each.fingerprint for each in (spaces, *changed)}) == 4
    assert pickle.loads(cloudpickle.dumps(spaces)).space(3).truth() == spaces.space(3).truth()
