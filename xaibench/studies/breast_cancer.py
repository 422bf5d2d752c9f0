"""The poster's figures for a logistic model of the breast-cancer data, with exact scores."""

import functools
import math
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

from xaibench.core.alignment import best_aligned
from xaibench.core.arrays import Floats
from xaibench.core.model import Model
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.lime import lime_slopes
from xaibench.plots.features import cluster_map, importance_bars
from xaibench.scoring.loss import ranking_loss
from xaibench.search.nearest import find_nearest

K = 50
BUDGET = 9_999
FIGURES = ("clusters.png", "dfest-importances.png", "lime-importances.png")


def split() -> list[pd.DataFrame]:
    """The poster's training rows, test rows, and the labels of each."""
    rows, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    return list(train_test_split(rows, labels, train_size=0.9, stratify=labels, random_state=123))


def fit_logistic(rows: pd.DataFrame, labels: pd.DataFrame) -> LogisticRegression:
    """The poster's model: default settings on unscaled features, which do not converge."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LogisticRegression().fit(rows, labels)


@dataclass(frozen=True)
class Study:
    """Both methods' answers for the first test row, and a row of scores for each."""

    dfest: Ranking
    lime_importances: "pd.Series[float]"
    scores: pd.DataFrame

    def save_figures(self, folder: Path) -> None:
        """Write the files named in ``FIGURES``."""
        figures = [Figure(figsize=(7.5, 7.5), layout="constrained") for _ in FIGURES]
        clusters, dfest, lime = (figure.subplots() for figure in figures)
        moved = np.flatnonzero(self.dfest.clusters.any(axis=0))
        signs, names = self.dfest.clusters[:, moved], self.lime_importances.index[moved]
        cluster_map(signs, list(names), clusters)
        clusters.set_title(f"The {K} most unstable clusters", loc="left")
        importance_bars(pd.Series(signs.mean(axis=0), names), "mean of the clusters", dfest)
        dfest.set_title("DFEST's importances", loc="left")
        importance_bars(self.lime_importances, "weight per standard deviation", lime)
        lime.set_title("LIME's importances", loc="left")
        for figure, name in zip(figures, FIGURES, strict=True):
            figure.savefig(folder / name, dpi=120)


def run_study() -> Study:
    """Explain the first test row with both methods, and score them against the coefficients."""
    train, test, labels, _ = split()
    model = fit_logistic(train, labels)

    def as_frame(rows: Floats) -> pd.DataFrame:
        return pd.DataFrame(rows, columns=train.columns)

    new_problem = functools.partial(
        Problem,
        Model(
            lambda rows: model.predict(as_frame(rows)),
            lambda rows: model.predict_proba(as_frame(rows)),
        ),
        background=train.to_numpy,
        source=test.iloc[0].to_numpy(),
        scale=train.to_numpy().std(axis=0),
        label=int(model.predict(test[:1])[0]),
        max_distance=4 * math.sqrt(train.shape[1]),
        budget=BUDGET,
        seed=0,
        k=K,
    )
    searched, problem = new_problem(), new_problem()
    dfest, slopes = find_nearest(searched), lime_slopes(problem)
    to_way_out = problem.scale * (1 - 2 * problem.label)
    # A linear model's rays flip in the order of their alignment with its coefficients.
    truth = Ranking(best_aligned(model.coef_[0] * to_way_out, K))
    answers = {
        "dfest-plus": (dfest, searched.budget - searched.remaining),
        "lime": (Ranking.from_slopes(problem, slopes), problem.budget - problem.remaining),
    }
    scores = pd.DataFrame(
        {
            "method": method,
            "loss": ranking_loss(truth, answer),
            f"of the true {K}": len(set(truth.strings) & set(answer.strings)),
            "in their place": int(np.sum(np.array(truth.strings[: len(answer)]) == answer.strings)),
            "queries": queries,
        }
        for method, (answer, queries) in answers.items()
    )
    return Study(dfest, pd.Series(slopes * to_way_out, index=train.columns), scores)
