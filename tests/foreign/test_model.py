import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xaibench as xb
from xaibench.foreign.model import ForeignModel
from xaibench.foreign.table import Table

pytestmark = pytest.mark.filterwarnings("error")

VALUES = np.random.default_rng(0).normal(size=(80, 3))
NAMED = pd.DataFrame(VALUES, columns=["net income", "debt", "age"])
LABELS = (VALUES[:, 0] > 0) + (VALUES[:, 0] > 0.7) * 1
FORMS = {"named": NAMED, "numbered": pd.DataFrame(VALUES), "array": VALUES}


def estimator(library, role="Classifier"):
    if library == "sklearn":
        last = LogisticRegression() if role == "Classifier" else LinearRegression()
        return make_pipeline(StandardScaler(), last)
    prefix, options = {
        "lightgbm": ("LGBM", {"verbose": -1, "n_jobs": 1, "min_child_samples": 5}),
        "xgboost": ("XGB", {"n_jobs": 1}),
        "catboost": ("CatBoost", {"verbose": 0, "thread_count": 1, "allow_writing_files": False}),
    }[library]
    return getattr(pytest.importorskip(library), prefix + role)(n_estimators=8, **options)


def bare(model):
    if hasattr(model, "get_booster"):
        return model.get_booster()
    if hasattr(model, "get_all_params"):
        return pytest.importorskip("catboost").sum_models([model])
    return getattr(model, "booster_", model)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost", "catboost"])
def test_a_model_gets_its_columns_as_it_was_fitted(library, form, classes):
    fitted_on = FORMS[form]
    model = estimator(library).fit(fitted_on, LABELS.clip(max=classes - 1))
    tables = [fitted_on, VALUES, NAMED.iloc[:, ::-1] if form == "named" else NAMED]
    if form == "numbered" and library != "sklearn":
        tables.append(fitted_on.iloc[:, ::-1])
    for table in map(Table, tables):
        for given in (model, bare(model), model.predict_proba):
            classifier = ForeignModel(given, table)
            assert (classifier.labels(table.frame) == model.predict(fitted_on).ravel()).all()
            assert np.allclose(
                classifier.probabilities(table.frame), model.predict_proba(fitted_on)
            )
            assert classifier.classes == list(range(classes))


@pytest.mark.parametrize("library", ["sklearn", "lightgbm", "xgboost", "catboost"])
def test_regressors_unfitted_models_and_other_columns_are_refused(library):
    regressor = estimator(library, "Regressor").fit(NAMED, LABELS / 2)
    for given in (regressor, bare(regressor), regressor.predict):
        with pytest.raises(xb.InputError, match=r"regressor.*lambda rows"):
            ForeignModel(given, Table(NAMED))
    with pytest.raises(xb.InputError, match="not fitted"):
        ForeignModel(estimator(library), Table(NAMED))
    model = estimator(library).fit(NAMED, LABELS)
    with pytest.raises(xb.InputError, match=r"differ in \['age', 'years'\]"):
        ForeignModel(model, Table(NAMED.rename(columns={"age": "years"})))
    with pytest.raises(xb.InputError, match="3 columns, not 2"):
        ForeignModel(model, Table(VALUES[:, :2]))


def test_a_torch_module_gives_logits_or_probabilities_and_is_left_as_it_was():
    torch = pytest.importorskip("torch")
    nn, table = torch.nn, Table(NAMED)
    torch.manual_seed(0)
    for width, ends in [(3, [nn.Softmax(1), nn.LogSoftmax(1)]), (1, [nn.Sigmoid()])]:
        layer = nn.Linear(3, width)
        expected = ends[0](layer(torch.tensor(VALUES).float())).detach().numpy()
        for module in [layer, *(nn.Sequential(nn.Dropout(), layer, end) for end in ends)]:
            found = ForeignModel(module, table).probabilities(table.frame)
            assert found[:, -width:] == pytest.approx(expected, abs=1e-6)
            assert all(part.training for part in module.modules())
    nn.init.constant_(layer.bias, 200)
    with pytest.raises(xb.InputError, match="regressor"):
        ForeignModel(layer, table)


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_rows_stay_sparse(form):
    table = Table(form(VALUES.clip(min=0)))
    row = table.row(sparse.csr_matrix(VALUES.clip(min=0))[2])
    given = ForeignModel(len, table).as_input(row)
    assert (given.toarray() == VALUES[2].clip(min=0)).all()
    with pytest.raises(xb.InputError, match="pass at most"):
        Table(form((10**6, 1000)))


def test_polars_keeps_its_types_and_gaps():
    pl = pytest.importorskip("polars")
    data = pl.DataFrame(
        {
            "count": pl.Series([1, None, 3], dtype=pl.Int16),
            "small": pl.Series([1, 2, 3], dtype=pl.UInt8),
            "share": pl.Series([0.5, 0.25, None], dtype=pl.Float32),
            "flag": [True, None, False],
            "text": ["a", None, "b"],
            "level": pl.Series(["u", "v", None], dtype=pl.Enum(["v", "u", "w"])),
            "kind": pl.Series(["u", "v", "u"], dtype=pl.Categorical),
            "day": pl.date_range(pl.date(2020, 1, 1), pl.date(2020, 1, 3), eager=True),
        }
    )
    table = Table(data.lazy())
    for x in (data[1], data.row(1), data.row(1, named=True)):
        back = table.as_given(table.row(x))
        assert back.schema == data.schema
        assert back.equals(data[1])
    assert table.as_given(table.frame).equals(data)
