"""A user's model read into arrays, and checked against the model's own output."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError
from xaibench.foreign.libraries import is_instance
from xaibench.models.classifier import Classifier
from xaibench.models.pipelines import inputs_of, unwrap
from xaibench.models.reading import Unreadable, read_estimator
from xaibench.spaces.own_rows import OwnRows

# XGBoost and torch compute in single precision.
_TOLERANCE = 1e-4


class ExactCopy:
    """Raises ``Unreadable`` unless the copy does what the model does on a sample of rows.

    Attributes:
        has_probabilities: Whether the copy's probabilities are the model's too. A linear model may
            have none, or work them out in a way of its own.
    """

    def __init__(self, model: Any, rows: OwnRows) -> None:
        self._rows = rows
        self._steps, estimator = unwrap(model)
        is_xgboost = any(is_instance(estimator, "xgboost", n) for n in ("Booster", "XGBModel"))
        self._absent = np.nan if is_xgboost else 0.0
        row, typical = rows.typical()
        try:
            with warnings.catch_warnings(action="ignore"):  # The probes lie far outside the data.
                encode = partial(self._inputs, row)
                self._reading = read_estimator(estimator, encode, typical, rows.scale)
            scores, logits = self._sample_scores()
        except Unreadable:
            raise
        except Exception as error:
            # Libraries change what they store. The model itself still works, so it can be measured.
            raise Unreadable(f"reading it failed ({type(error).__name__}: {error})") from error

        sample = rows.sample
        same_labels, self.has_probabilities = self._compare(
            scores, logits, sample.labels, sample.probabilities
        )
        # Labels alone are weak evidence, so they suffice only where the model shows nothing else.
        if not (self.has_probabilities or (same_labels and self._scores_agree(model, scores))):
            raise Unreadable("what could be read of it does not match its own output")

    def check_around(self, row: pd.DataFrame, source: Floats, copy: Classifier) -> None:
        """Compare once more for this row, whose fixed columns may hold what the sample did not."""
        points = np.vstack([source, self._rows.sample.points[:, 0]])
        rows = self._rows.whole_rows(row, points)
        original = self._rows.classifier
        outputs = original.labels(rows), original.probabilities(rows)
        same_labels, same_probabilities = self._compare(copy.scores(points), copy.logits, *outputs)
        if not (same_probabilities if self.has_probabilities else same_labels):
            raise InputError(
                "What was read of the model does not match its own output around the row "
                f"{row.index[0]!r}. Pass a function that calls the model, to get a measured key."
            )

    def at(self, row: pd.DataFrame, source: Floats) -> Classifier:
        """The copy around a row, whose fixed columns it takes as they are."""
        return self._reading.at(source, self._inputs(row, source[None], self._absent)[0])

    def _inputs(self, row: pd.DataFrame, values: Floats, absent: float = 0.0) -> Floats:
        given = self._rows.classifier.as_input(self._rows.whole_rows(row, values))
        return inputs_of(self._steps, given, absent)

    def _sample_scores(self) -> tuple[Floats, bool]:
        sample = self._rows.sample
        rows, sources = self._rows.table.frame.iloc[sample.places], sample.points[:, 0]
        scores = []
        inputs = self._inputs(rows, sources, self._absent)
        for source, given, points in zip(sources, inputs, sample.points, strict=True):
            copy = self._reading.at(source, given)
            scores.append(copy.scores(points))
        return np.vstack(scores), copy.logits

    def _compare(
        self, scores: Floats, logits: bool, labels: Any, probabilities: Floats | None
    ) -> tuple[bool, bool]:
        """Whether scores give those labels, except near a tie, and those probabilities too."""
        ours = softmax(scores, axis=1) if logits else scores / scores.sum(axis=1, keepdims=True)
        classes = self._rows.classifier.classes or list(range(ours.shape[1]))
        if len(classes) != ours.shape[1]:
            return False, False
        second, first = np.sort(ours, axis=1)[:, -2:].T
        agree = np.take(classes, scores.argmax(axis=1)) == labels
        if not agree[first - second > _TOLERANCE].all():
            return False, False
        return True, probabilities is not None and np.allclose(ours, probabilities, 0, _TOLERANCE)

    def _scores_agree(self, model: Any, scores: Floats) -> bool:
        """Whether the model's decision function, if it has one, gives the same scores."""
        sample = self._rows.sample
        if not hasattr(model, "decision_function"):
            return sample.probabilities is None
        rows = self._rows.table.frame.iloc[sample.places]
        whole = self._rows.whole_rows(rows, sample.points.reshape(len(scores), -1))
        theirs = np.asarray(model.decision_function(self._rows.classifier.as_input(whole)))
        ours = scores[:, 1] - scores[:, 0] if theirs.ndim == 1 else scores
        return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=_TOLERANCE)
