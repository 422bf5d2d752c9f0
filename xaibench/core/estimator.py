"""A problem's metered model in the shape of a fitted scikit-learn classifier."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from xaibench.core.arrays import Floats, Integers, as_rows
from xaibench.core.meter import Meter


class MeteredClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """What ``Problem.as_estimator`` returns. Its copies and clones share the problem's budget."""

    def __init__(self, meter: Meter, dim: int) -> None:
        self.meter, self.dim = meter, dim
        self.classes_, self.n_features_in_ = np.array([0, 1]), dim

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Change nothing, as the model is fixed. scikit-learn knows an estimator by this method."""
        return self

    def predict(self, X: ArrayLike) -> Integers:
        return self.meter.labels(as_rows(X, self.dim))

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self.meter.probabilities(as_rows(X, self.dim))
