"""A user's model as a two-class question: does this row flip?"""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xaibench.core.arrays import Floats, Integers
from xaibench.core.errors import InputError, check_choice
from xaibench.explanation.columns import Columns


class Classifier:
    """Wraps an estimator or a function, and counts the rows that it is sent.

    Attributes:
        label: The model's label for ``x``.
        queries: The rows sent so far.
    """

    def __init__(self, model: Any, columns: Columns, target: Any) -> None:
        self._columns, self._target = columns, target
        self._is_estimator = hasattr(model, "predict")
        self._model = model
        self.queries = 0
        if self._is_estimator:
            _check_estimator(model, self._as_input(columns.row))
        elif not callable(model):
            raise InputError(
                f"model must have a predict method or be a function, not {type(model).__name__}."
            )
        output = self._output(columns.row)
        self.label = _labels(output).tolist()[0]
        # Probabilities come in the order of the classes. Without those, their place is the label.
        self._classes = list(
            getattr(model, "classes_", range(output.shape[-1] * (output.ndim - 1)))
        )
        if target is not None:
            if self._classes:
                check_choice("target", target, self._classes)
            if target == self.label:
                raise InputError(f"The model already gives x the target class, {target!r}.")

    def labels(self, rows: pd.DataFrame) -> NDArray[Any]:
        """The model's own label for each row."""
        return _labels(self._output(rows))

    def is_flip(self, labels: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(labels != self.label if self._target is None else labels == self._target)

    def predict(self, values: Floats) -> Integers:
        """1 where the movable columns' values flip the label, and otherwise 0."""
        return self.is_flip(self.labels(self._columns.frame(values))).astype(np.int64)

    def predict_proba(self, values: Floats) -> Floats:
        """The chances of no flip and of a flip: 0 or 1 if the model has no probabilities."""
        guided = self._is_estimator and hasattr(self._model, "predict_proba")
        output = self._output(self._columns.frame(values), "predict_proba" if guided else "predict")
        flips = self.is_flip(_labels(output)).astype(np.float64)
        if output.ndim == 2:
            classes = self._classes or range(output.shape[1])
            flips = output[:, self.is_flip(np.array(classes))].sum(axis=1)
        elif output.dtype.kind == "f":
            chance = (output > 0) & (output < 1)
            flips = np.where(chance, output if self.label == 0 else 1 - output, flips)
        return np.column_stack([1 - flips, flips])

    def _as_input(self, rows: pd.DataFrame) -> Any:
        """The kind of table that the user gave, with the columns that the model was fitted on."""
        names = list(getattr(self._model, "feature_names_in_", []))
        if self._columns.given_as_array:
            fits = len(names) == rows.shape[1]
            return rows.set_axis(names, axis=1) if fits else rows.to_numpy(copy=True)
        if not names or names == list(rows):
            return rows
        if unmatched := [name for name in [*names, *rows] if (name in names) != (name in rows)]:
            raise InputError(
                f"The model was fitted on the columns {names}, and data's differ in {unmatched}."
            )
        return rows[names]

    def _output(self, rows: pd.DataFrame, method: str = "predict") -> NDArray[Any]:
        self.queries += len(rows)
        function = getattr(self._model, method) if self._is_estimator else self._model
        output = np.asarray(function(self._as_input(rows)))
        if output.ndim not in (1, 2) or len(output) != len(rows):
            raise InputError(
                "The model must return one label, or one row of probabilities, for each row: it "
                f"returned shape {output.shape} for {len(rows)}."
            )
        return output[:, 0] if output.shape[1:] == (1,) else output


def _labels(output: NDArray[Any]) -> NDArray[Any]:
    """Labels from labels, from rows of probabilities, or from the probability of class 1."""
    if output.ndim == 2:
        if output.dtype.kind not in "biuf" or not np.allclose(output.sum(axis=1), 1, atol=1e-2):
            raise InputError(
                "The model returns several values for a row, but they are not probabilities that "
                "sum to 1. For scores or logits, return their argmax or softmax."
            )
        return np.asarray(output.argmax(axis=1))
    if output.dtype.kind != "f":
        return output
    is_chance = (output >= 0) & (output <= 1)
    if not (valid := is_chance | (output == np.rint(output))).all():
        raise InputError(
            f"The model returned {output[~valid][0]:g}, which is neither a label nor a "
            "probability. For a regressor, pass a function that compares it with a threshold."
        )
    return np.where(is_chance, output > 0.5, output).astype(np.int64)


def _check_estimator(model: Any, row: Any) -> None:
    from sklearn.base import BaseEstimator, is_regressor
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if not isinstance(model, BaseEstimator):
        return
    name = type(model).__name__
    if is_regressor(model):
        raise InputError(
            f"This {name} is a regressor, which has no label to flip. Pass a function that "
            "compares it with a threshold, such as lambda rows: model.predict(rows) > 100."
        )
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {name} is not fitted: call its fit method first.") from None
    if getattr(model, "n_features_in_", row.shape[1]) != row.shape[1]:
        raise InputError(
            f"This {name} was fitted on {model.n_features_in_} columns, not {row.shape[1]}."
        )
