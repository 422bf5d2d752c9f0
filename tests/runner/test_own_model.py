import numpy as np
import pandas as pd
import pytest
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

import xaibench as xb
from tests.runner.helpers import stored

QUIET = {"jobs": 0, "progress": False}


@pytest.fixture(scope="module")
def table():
    """Class 1 needs a and b both high, so with one feature moving most rows cannot flip."""
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(200, 3)), columns=["a", "b", "c"])
    data["flag"] = rng.integers(2, size=200)
    labels = (data["a"] > 0.7) & (data["b"] > 0.7)
    data.loc[3, "c"] = np.nan
    return DecisionTreeClassifier(random_state=0).fit(data, labels), data


def flipping_rows(model, data, rows):
    spaces = {row: xb.model_space(model, data.iloc[row], data, max_order=1) for row in rows}
    return [row for row, space in spaces.items() if len(space.truth())]


def test_rows_with_no_flip_are_left_out_and_counted(table, tmp_path):
    model, data = table
    options = {"model": model, "data": data, "max_order": 1, "instances": 12, "out": tmp_path}
    results = xb.run("dfest", jobs=1, **options)
    kept = flipping_rows(model, data, set(range(12)) - {3})
    facts = results.manifest.models["DecisionTreeClassifier"]
    assert 0 < len(kept) < 11
    assert sorted(set(results.frame["instance"])) == kept
    assert sorted([*kept, *facts.no_flip, *facts.with_gaps]) == list(range(12))
    assert (facts.with_gaps, facts.fixed_columns) == ([3], ["flag"])
    assert (results.missing, results.failures) == (0, [])
    assert results.table().startswith("Regret")
    for row in results.rows():
        space = xb.model_space(model, data.iloc[row["instance"]], data, max_order=1)
        assert (row["budget"], row["access"], row["exact"]) == (300, "probabilities", True)
        assert row["regret"] == xb.score(space, row["clusters"]).regret
    assert "truth" in str(results.inspect("dfest"))

    whole, file = stored(tmp_path), tmp_path / "results.jsonl"
    file.write_text(file.read_text().splitlines(keepends=True)[0])
    xb.run("dfest", resume=True, **QUIET | options)
    assert stored(tmp_path) == whole
    with pytest.raises(xb.InputError, match="the model, the data or max_order has changed"):
        xb.run("dfest", resume=True, **QUIET | options | {"max_order": 2})


def test_by_default_a_run_takes_the_first_twenty_rows_that_flip(table):
    model, data = table
    results = xb.run("random", model=model, data=data, max_order=1, **QUIET)
    rows = sorted(set(results.frame["instance"]))
    assert len(rows) == 20
    assert rows == flipping_rows(model, data, set(range(rows[-1] + 1)) - {3})
    assert results.manifest.settings.instances == list(range(rows[-1] + 1))


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_a_network_gives_gradients_and_a_function_gets_a_measured_key(table):
    data = table[1][["a", "b"]].to_numpy()
    network = MLPClassifier([8], max_iter=30, random_state=0).fit(data, data.sum(axis=1) > 0)

    def slope(problem):
        return xb.Ranking.from_slopes(problem, problem.gradient(problem.source))

    slope.needs = "gradients"
    assert xb.run(slope, model=network, data=data, instances=[5, 9], **QUIET).failures == []

    options = {"model": lambda rows: network.predict_proba(rows), "data": data, "instances": 1}
    assert "measured" in xb.run("random", **QUIET | options).table()
    with pytest.raises(xb.InputError, match="slope needs gradients, but this model gives"):
        xb.run(slope, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": None}, "together"),
        ({"model": None}, "together"),
        ({"model": None, "data": None}, "max_order goes with model"),
        ({"suite": "soft"}, "takes the place"),
        ({"instances": 201}, "from 0 to 199"),
        ({"instances": [3]}, "No row can be scored"),
        ({"against": "leaderboard"}, "no entries on your own spaces"),
    ],
)
def test_a_wrong_call_is_refused_with_its_cause(table, options, message):
    with pytest.raises(xb.InputError, match=message):
        xb.run("random", **{"model": table[0], "data": table[1], "max_order": 1} | QUIET | options)
