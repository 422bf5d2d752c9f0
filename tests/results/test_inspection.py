import io
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import xaibench as xb

HERE = {"jobs": 0, "progress": False}


class Box(xb.Space):
    def __init__(self, dim, instance):
        super().__init__(source=np.zeros(dim))
        self.low, self.high = np.random.default_rng(instance).uniform(1, 2, (2, dim))

    def flips(self, offsets):
        return ((offsets < -self.low) | (offsets > self.high)).any(axis=1)


def short(problem):
    if problem.dim == 2:
        raise ValueError("too few features")
    return xb.Ranking(["+" + "0" * (problem.dim - 1), "-" + "0" * (problem.dim - 1)])


@pytest.fixture(scope="module")
def results():
    options = {"families": ["sparse", "plane"], "dims": [2, 16, 128], "instances": 2}
    return xb.run(["dfest", short], budget_per_dim=[5, 10], **options, **HERE)


@pytest.mark.parametrize("method", ["dfest", "short", "empty"])
@pytest.mark.parametrize("dim", [16, 128])
def test_a_cell_shows_the_real_distances_and_the_penalties_that_make_its_loss(results, method, dim):
    cell = results.inspect(method, "plane", dim, 1, budget_per_dim=10)
    space, given, places = xb.make_space("plane", dim, 1), cell.row["clusters"], cell.places
    assert places["truth"].tolist() == space.truth().strings
    assert places["answer"].tolist() == given + [""] * (8 - len(given))
    assert places["flip distance"].dropna().tolist() == space.flip_distance(given).tolist()
    assert places["penalty"].sum() / (8 * dim) == cell.row["loss"]
    signs = {"-": -1, "0": 0, "+": 1}
    for place, line in places.iterrows():
        match = places["answer"][line["matched"]] or "0" * dim
        steps = sum(abs(signs[a] - signs[b]) for a, b in zip(line["truth"], match, strict=True))
        assert (1 + abs(place - line["matched"])) * (1 + steps) - 1 == line["penalty"]
    for name, line in cell.features.iterrows():
        assert line["truth"] == "".join(string[int(name[1:])] for string in places["truth"])
    assert f"{places['true distance'][1]:.3f}" in str(cell)
    assert ("never" in str(cell)) == np.isinf(places["flip distance"]).any()
    assert len(str(cell).splitlines()) < 50


def test_the_plot_draws_both_rankings(results):
    cell = results.inspect("short", "plane", 16, 0)
    figure = cell.plot()
    figure.savefig(io.BytesIO())
    moved = [int(name[1:]) for name in cell.features.index]
    truth, answer = (figure.axes[at].collections[0].get_array() for at in (0, 3))
    np.testing.assert_array_equal(truth, cell.truth.clusters[:, moved])
    np.testing.assert_array_equal(answer[:2], cell.answer.clusters[:, moved])
    assert [bar.get_width() for bar in figure.axes[2].patches] == cell.penalties.tolist()
    plt.close(figure)


@pytest.mark.parametrize(("score", "worst"), [("loss", "max"), ("precision", "min")])
def test_a_name_alone_leads_to_the_worst_cell(results, score, worst):
    listed, frame = results.worst("dfest", 3, score=score), results.frame
    assert listed[score][0] == frame[frame["method"] == "dfest"][score].agg(worst)
    first = listed.loc[0, ["method", "family", "dim", "instance", "budget_per_dim"]]
    cell = results.inspect("dfest", score=score)
    assert results.inspect(**first).row == cell.row
    assert "the worst of 24 cells" in str(cell)


def test_a_failed_cell_shows_its_error(results):
    text = str(results.inspect("short", dim=2))
    assert "failed (error): loss 1.000" in text
    assert "too few features" in text


def test_a_cell_that_was_not_run_is_refused_with_those_that_were(results):
    with pytest.raises(xb.InputError, match="Unknown dim 4: choose from 2, 16, 128"):
        results.inspect("dfest", "plane", 4, 0)


def test_a_users_family_is_rebuilt_by_a_live_run_or_given(tmp_path):
    families = {"plane": lambda dim, instance: Box(dim, instance)}
    live = xb.run("dfest", families=families, dims=3, instances=2, out=tmp_path, **HERE)
    assert live.inspect("dfest", instance=1).truth.distances == pytest.approx(
        Box(3, 1).truth().distances
    )
    for stored in (xb.load_results(tmp_path), pickle.loads(pickle.dumps(live))):
        with pytest.raises(xb.InputError, match=r"Cannot rebuild plane.*your_family\(3, 1\)"):
            stored.inspect("dfest", instance=1)
    assert "measured key" in str(stored.inspect("dfest", instance=1, space=Box(3, 1)))
    with pytest.raises(xb.InputError, match="not the space"):
        stored.inspect("dfest", instance=1, space=Box(3, 0))


def test_a_users_model_is_shown_with_its_column_names(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    model = LogisticRegression(max_iter=500).fit(X, y)
    live = xb.run("dfest", model=model, data=X, instances=[60, 70], out=tmp_path, **HERE)
    text = str(live.inspect("dfest", instance=70))
    assert "row 70" in text
    assert "-petal length (cm)" in text
    space = xb.model_space(model, X.iloc[70], X)
    assert str(xb.load_results(tmp_path).inspect("dfest", instance=70, space=space)) == text
