"""explain beside the model's own time on the same batches, which is the least it could take."""

import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

import xaibench as xb

MODELS = {"logistic": LogisticRegression, "boosting": HistGradientBoostingClassifier}


class Recorder:
    def __init__(self, model):
        self.model, self.classes_, self.calls = model, model.classes_, []

    def predict(self, rows):
        self.calls.append((self.model.predict, rows))
        return self.model.predict(rows)

    def predict_proba(self, rows):
        self.calls.append((self.model.predict_proba, rows))
        return self.model.predict_proba(rows)


@pytest.mark.parametrize("by", ["explain", "model"])
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("rows", "dim", "k"),
    [(500, 3, 1), (500, 30, 8), (100_000, 30, 8), (100_000, 100, 8), (500, 30, 500)],
)
def test_explain(benchmark, rows, dim, k, name, by):
    benchmark.group = f"explain {name} rows={rows} d={dim} k={k}"
    values, labels = make_classification(
        rows, dim, n_informative=min(dim, 10), n_redundant=0, random_state=0
    )
    data = pd.DataFrame(values).add_prefix("x")
    model = MODELS[name](random_state=0).fit(data[:2000], labels[:2000])
    recorder = Recorder(model)
    xb.explain(recorder, data.iloc[0], data, k=k)
    work = {
        "explain": lambda: xb.explain(model, data.iloc[0], data, k=k),
        "model": lambda: [call(batch) for call, batch in recorder.calls],
    }
    benchmark.pedantic(work[by], rounds=2)
