"""One small fitted model of each kind that has an exact key, and a slow key from its predict."""

import itertools
import warnings

import numpy as np
import pytest
from sklearn import ensemble, linear_model, svm, tree
from sklearn.neural_network import MLPClassifier


def xgboost(**options):
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=15, n_jobs=1, **options)


def lightgbm(**options):
    library = pytest.importorskip("lightgbm")
    return library.LGBMClassifier(n_estimators=15, n_jobs=1, verbose=-1, **options)


TREES = {
    "tree": lambda: tree.DecisionTreeClassifier(max_depth=6),
    # Pure leaves and an even number of trees make tied votes common.
    "forest": lambda: ensemble.RandomForestClassifier(6),
    "extra trees": lambda: ensemble.ExtraTreesClassifier(5, max_depth=5),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=12, learning_rate=0.5),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=12, learning_rate=0.5),
    "xgboost": xgboost,
    "lightgbm": lambda: lightgbm(learning_rate=0.5),
}
SMOOTH = {
    "logistic": linear_model.LogisticRegression,
    "linear svm": svm.LinearSVC,
    "huber": lambda: linear_model.SGDClassifier(loss="modified_huber"),
    "mlp": lambda: MLPClassifier((12, 8), max_iter=40, learning_rate_init=0.03),
    "deep mlp": lambda: MLPClassifier((8, 8, 8), max_iter=40, learning_rate_init=0.03),
}


def table(seed, classes=2, dim=4, rows=300):
    """Features in unlike units, and classes in bands, so that rays flip and flip back."""
    rng = np.random.default_rng(seed)
    plain = rng.normal(size=(rows, dim))
    signal = plain @ rng.normal(size=dim) / dim**0.5 + np.sin(3 * plain[:, 0]) * plain[:, 1]
    labels = np.searchsorted(np.quantile(signal, np.arange(1, classes) / classes), signal)
    return plain * 10 ** rng.uniform(-1, 1, dim) + rng.uniform(-5, 5, dim), labels


def fitted(model, data, labels, seed=0):
    seeds = [name for name in model.get_params() if name.endswith("random_state")]
    with warnings.catch_warnings(action="ignore"):
        return model.set_params(**dict.fromkeys(seeds, seed)).fit(data, labels)


def check_against_predict(space, predict, steps=600, precision=1e-9):
    """Every ray flips where the key says, and nowhere sooner on a grid; the truth is the nearest.

    It uses only ``predict``, from the features' values to the model's own labels.
    """
    clusters = np.array(
        [c for c in itertools.product((-1, 0, 1), repeat=space.dim) if any(c)], dtype=np.int8
    )
    clusters = clusters[np.count_nonzero(clusters, axis=1) <= space.max_order]
    rays = space.scale * clusters / np.linalg.norm(clusters, axis=1, keepdims=True)
    own, claimed = predict(space.source[None])[0], space.flip_distance(clusters)

    def flips(distances):
        rows = space.source + rays[:, None, :] * distances[:, :, None]
        return (predict(rows.reshape(-1, space.dim)) != own).reshape(distances.shape)

    ends = np.minimum(claimed, space.max_distance)[:, None]
    before = (ends - precision).clip(min=0) * np.linspace(0, 1, steps)
    assert not flips(before).any()
    assert flips(ends + precision)[np.isfinite(claimed)].all()

    nearest = np.sort(claimed[np.isfinite(claimed)])
    for k in (1, 8, 20):
        assert space.truth(k).distances.tolist() == nearest[:k].tolist()
    tied = claimed <= nearest[:8].max(initial=0) * (1 + 1e-9)
    assert sorted(space.ground_truth.with_ties()[0].tolist()) == sorted(clusters[tied].tolist())
    flips_back = ~flips(ends * np.linspace(1.01, 2, 20)).all(axis=1) & np.isfinite(claimed)
    return {"flips back": flips_back.sum(), "ties": len(nearest) - len(set(nearest.round(9)))}
