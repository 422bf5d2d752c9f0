"""A user's model read into arrays, and checked against the model's own output."""

import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from xaibench.core.arrays import Booleans, Floats
from xaibench.foreign.libraries import is_instance
from xaibench.models.classifier import Classifier
from xaibench.models.pipelines import inputs_of, unwrap
from xaibench.models.reading import Unreadable, read_estimator
from xaibench.spaces.own_rows import OwnRows, Sample

# XGBoost and torch compute in single precision.
_TOLERANCE = 1e-4
_MISMATCH = "what could be read of it does not match its own output"


class ExactCopy:
    """Raises ``Unreadable`` unless the copy does what the model does on a sample of rows.

    Args:
        explained: The rows whose keys will be asked for. Each is checked too, since it may hold a
            value that the model treats apart, such as a 0 that stands for a missing one.

    Attributes:
        has_probabilities: Whether the copy's probabilities are the model's too. A linear model may
            have none, or work them out in a way of its own.
    """

    def __init__(self, model: Any, rows: OwnRows, explained: pd.DataFrame) -> None:
        self._rows = rows
        self._steps, estimator = unwrap(model)
        is_xgboost = any(is_instance(estimator, "xgboost", n) for n in ("Booster", "XGBModel"))
        self._absent = np.nan if is_xgboost else 0.0
        row, typical = rows.typical()
        try:
            with warnings.catch_warnings(action="ignore"):  # The probes lie far outside the data.
                encode = partial(self._inputs, row)
                self._reading = read_estimator(estimator, encode, typical, rows.scale)
            scores, logits = self._scores(rows.sample)
        except Unreadable:
            raise
        except Exception as error:
            # Libraries change what they store. The model itself still works, so it can be measured.
            raise Unreadable(f"reading it failed ({type(error).__name__}: {error})") from error

        same_labels, same_probabilities = self._compare(scores, logits, rows.sample)
        self.has_probabilities = bool(same_probabilities.all())
        # Labels alone are weak evidence, so they suffice only where the model shows nothing else.
        if not (
            self.has_probabilities or (same_labels.all() and self._scores_agree(model, scores))
        ):
            raise Unreadable(_MISMATCH)
        for sample in rows.samples_at(explained):
            same_labels, same_probabilities = self._compare(*self._scores(sample), sample)
            same = same_probabilities if self.has_probabilities else same_labels
            if not same.all():
                name = sample.rows.index[same.argmin() // sample.points.shape[1]]
                raise Unreadable(f"{_MISMATCH} around the row {name}")

    def at(self, row: pd.DataFrame, source: Floats) -> Classifier:
        """The copy around a row, whose fixed columns it takes as they are."""
        return self._reading.at(source, self._inputs(row, source[None], self._absent)[0])

    def _inputs(self, row: pd.DataFrame, values: Floats, absent: float = 0.0) -> Floats:
        given = self._rows.classifier.as_input(self._rows.whole_rows(row, values))
        return inputs_of(self._steps, given, absent)

    def _scores(self, sample: Sample) -> tuple[Floats, bool]:
        """The copy's scores for a sample's points, and whether they are logits."""
        sources, scores = sample.points[:, 0], []
        inputs = self._inputs(sample.rows, sources, self._absent)
        for source, given, points in zip(sources, inputs, sample.points, strict=True):
            copy = self._reading.at(source, given)
            scores.append(copy.scores(points))
        return np.vstack(scores), copy.logits

    def _compare(self, scores: Floats, logits: bool, sample: Sample) -> tuple[Booleans, Booleans]:
        """Whether each point gets its label, unless near a tie, and its probabilities too."""
        ours = softmax(scores, axis=1) if logits else scores / scores.sum(axis=1, keepdims=True)
        classes = self._rows.classifier.classes or list(range(ours.shape[1]))
        if len(classes) != ours.shape[1]:
            raise Unreadable(_MISMATCH)
        second, first = np.sort(ours, axis=1)[:, -2:].T
        same = np.take(classes, scores.argmax(axis=1)) == sample.labels
        same |= first - second <= _TOLERANCE
        if sample.probabilities is None:
            return same, np.zeros_like(same)
        return same, same & np.isclose(ours, sample.probabilities, 0, _TOLERANCE).all(axis=1)

    def _scores_agree(self, model: Any, scores: Floats) -> bool:
        """Whether the model's decision function, if it has one, gives the same scores."""
        sample = self._rows.sample
        if not hasattr(model, "decision_function"):
            return sample.probabilities is None
        whole = self._rows.whole_rows(sample.rows, sample.points.reshape(len(scores), -1))
        theirs = np.asarray(model.decision_function(self._rows.classifier.as_input(whole)))
        ours = scores[:, 1] - scores[:, 0] if theirs.ndim == 1 else scores
        return ours.shape == theirs.shape and np.allclose(ours, theirs, atol=_TOLERANCE)
