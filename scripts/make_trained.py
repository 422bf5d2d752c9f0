"""Train the models of the trained families, freeze them, and store the public instances' keys.

    python scripts/make_trained.py models DATA_FOLDER
    python scripts/make_trained.py keys

DATA_FOLDER holds vowel.csv, letter.csv, ionosphere.csv and musk.csv, as the README in
xaibench/spaces/frozen describes them. Training differs between machines and releases, so new
models need a new revision of the suites `trained` and `gradient`.
"""

import warnings
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from xaibench.core.limits import BACKGROUND_ROWS, DEFAULT_K
from xaibench.models.exact_key import moves_of
from xaibench.models.reading import read_estimator
from xaibench.models.trees import Trees
from xaibench.spaces.trained import (
    FAMILY_IDS,
    MAX_ORDER,
    PUBLIC_INSTANCES,
    TRAINED_DIMS,
    TrainedSpace,
)

FOLDER = Path(__file__).resolve().parents[1] / "xaibench/spaces/frozen"
# For each dimension: the file whose first features it takes, and which classes become class 1.
DATA = {
    2: ("vowel", lambda classes: classes < 5),
    4: ("vowel", lambda classes: classes % 2 == 1),
    8: ("vowel", lambda classes: classes % 2 == 1),
    16: ("letter", lambda classes: classes <= "M"),
    32: ("ionosphere", lambda classes: classes == "good"),
    64: ("musk", lambda classes: classes == 1),
    128: ("musk", lambda classes: classes == 1),
}
ESTIMATORS = {
    "forest": RandomForestClassifier(50, max_depth=7, min_samples_leaf=2),
    "boosting": GradientBoostingClassifier(max_depth=4, subsample=0.7, max_features=0.5),
    "network": MLPClassifier((32, 32), max_iter=500),
    "deep": MLPClassifier((32, 32, 32, 32), max_iter=500),
}
# Sums of multiples of this are exact, so they do not depend on their order.
LEAF_UNIT = 2.0**-24

app = typer.Typer(add_completion=False, help=__doc__)


@app.command()
def models(data_folder: Path) -> None:
    """Train and freeze every model, and print its accuracy on the held-out rows."""
    for dim, (name, is_class_1) in DATA.items():
        table = pd.read_csv(data_folder / f"{name}.csv")
        rows = np.ascontiguousarray(table.iloc[:, :dim], dtype=np.float64)
        labels = is_class_1(table["class"]).to_numpy(int)
        split = train_test_split(rows, labels, train_size=0.7, stratify=labels, random_state=0)
        train, held_out, train_labels, held_out_labels = split
        scale, background = train.std(axis=0), train[:BACKGROUND_ROWS]
        save(f"data-{dim}", scale=scale, background=background, held_out=held_out)
        for family, estimator in ESTIMATORS.items():
            is_network = isinstance(estimator, MLPClassifier)
            encode = (
                (StandardScaler() if is_network else FunctionTransformer()).fit(train).transform
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                estimator.set_params(random_state=0).fit(encode(train), train_labels)
            reading = read_estimator(estimator, encode, train[0], scale)
            classifier = reading.at(train[0], encode(train[:1])[0])
            if isinstance(classifier, Trees):
                classifier = rounded(classifier)
            predicted = classifier.scores(held_out).argmax(axis=1)
            assert (predicted == estimator.predict(encode(held_out))).all()
            save(f"{family}-{dim}", **asdict(classifier))
            print(f"{family} at d = {dim}: {np.mean(predicted == held_out_labels):.1%}")


@app.command()
def keys() -> None:
    """Find each public instance, and store its truth with all that ties with the last."""
    for family in FAMILY_IDS:
        arrays = {}
        for dim in TRAINED_DIMS:
            spaces = [TrainedSpace(family, dim, n, "labels", search=True) for n in PUBLIC_INSTANCES]
            truths = [space.answer_key.nearest(DEFAULT_K) for space in spaces]
            instances = np.repeat(PUBLIC_INSTANCES, list(map(len, truths)))
            arrays[f"draws-{dim}"] = np.array([space.draw for space in spaces])
            arrays[f"instances-{dim}"] = instances.astype(np.uint8)
            arrays[f"moves-{dim}"] = moves_of(np.vstack(truths))[:, :MAX_ORDER].astype(np.int16)
            passed = len(spaces) / (len(spaces) + arrays[f"draws-{dim}"].sum())
            print(f"{family} at d = {dim}: {passed:.0%} of the draws passed", flush=True)
        save(f"keys-{family}", **arrays)


def rounded(trees: Trees) -> Trees:
    is_leaf = trees.children[:, :1] == np.arange(len(trees.children))[:, None]
    values, base = (
        np.rint(x / LEAF_UNIT) * LEAF_UNIT for x in (trees.values * is_leaf, trees.base)
    )
    if not trees.logits:
        values[:, :1] = is_leaf - values[:, 1:]
    return replace(trees, values=values, base=base)


def save(name: str, **arrays: object) -> None:
    np.savez_compressed(FOLDER / f"{name}.npz", **arrays)


if __name__ == "__main__":
    app()
