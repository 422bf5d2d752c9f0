"""Real tables with mixed columns, and three kinds of model for each.

The census (Becker and Kohavi, 1996), the bicycle rentals (Fanaee-T and Gama, 2013) and the
California houses (Pace and Barry, 1997) ship with shapiq. The diabetes patients (Efron, Hastie,
Johnstone and Tibshirani, 2004) ship with scikit-learn.
"""

import importlib.util
import warnings
from pathlib import Path

import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

TABLES = ("census", "bicycles", "houses", "diabetes")
MODELS = {
    "linear": lambda: LogisticRegression(max_iter=1000),
    "forest": lambda: RandomForestClassifier(50, max_depth=10, random_state=0),
    "network": lambda: MLPClassifier((32, 32), max_iter=60, random_state=0),
}
_ROWS = 3000


def load(name, seed=0):
    """Up to 3,000 shuffled rows and their labels. A quantity is split at its median."""
    if name == "diabetes":
        table = load_diabetes(as_frame=True, scaled=False).frame
    else:
        folder = Path(importlib.util.find_spec("shapiq").origin).parent / "datasets" / "data"
        file = {"census": "adult_census", "bicycles": "bike", "houses": "california_housing"}[name]
        table = pd.read_csv(folder / f"{file}.csv").dropna()
    table = table.sample(min(_ROWS, len(table)), random_state=seed, ignore_index=True)
    data, outcome = table.iloc[:, :-1], table.iloc[:, -1]
    labels = outcome == ">50K" if name == "census" else outcome > outcome.median()
    return data.drop(columns=["fnlwgt", "education"], errors="ignore"), labels.astype(int)


def categories(data):
    return [name for name in data if data[name].dtype.kind == "O"]


def fit(kind, data, labels):
    """A pipeline fitted to the last four fifths of the rows, so that the first are new to it."""
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), categories(data)),
        remainder=StandardScaler(),
    )
    first = len(data) // 5
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return make_pipeline(encoder, MODELS[kind]()).fit(data[first:], labels[first:])
