import numpy as np
import pytest
from lime.lime_tabular import LimeTabularExplainer

import xaibench as xb
from xaibench.studies.table.lime import published_lime, quartile_statistics


@pytest.mark.parametrize("rows", [1000, 1001, 1003])
def test_the_statistics_are_those_that_lime_learns(rows):
    data = np.random.default_rng(rows).uniform(-500, 500, (rows, 3))
    plain, statistics = LimeTabularExplainer(data), quartile_statistics(data.T)
    for feature in range(3):
        for name in ("means", "stds", "mins", "maxs"):
            learned = getattr(plain.discretizer, name)[feature]
            assert statistics[name][feature] == pytest.approx(learned, rel=1e-12)
        shares = np.divide(statistics["feature_frequencies"][feature], rows)
        assert shares.tolist() == plain.feature_frequencies[feature].tolist()


@pytest.mark.parametrize("dim", [2, 4, 8, 16, 32])
def test_the_answer_is_that_of_lime_with_its_defaults(dim):
    space, rng = xb.make_space("published", dim), np.random.default_rng(dim)
    seed = int(rng.integers(2**32))
    data = rng.uniform(-500, 500, (dim, 2000)).T
    queried = []

    def model(rows):
        queried.extend(space.predict(rows))
        return space.predict_proba(rows)

    explainer = LimeTabularExplainer(data, random_state=seed)
    weights = explainer.explain_instance(np.zeros(dim), model, num_features=dim).as_map()[1]
    assert [abs(w) for _, w in weights] == sorted((abs(w) for _, w in weights), reverse=True)

    answer, labels = published_lime(space, 2000, np.random.default_rng(dim))
    assert answer.strings == ["0" * at + "+" + "0" * (dim - at - 1) for at, _ in weights]
    assert labels.tolist() == queried
    assert len(labels) == 5000
