"""A user's model, called with rows of the user's table."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from xaibench.core.arrays import Floats
from xaibench.core.errors import InputError
from xaibench.foreign.features import is_numeric
from xaibench.foreign.libraries import interface_of, is_instance, torch_interface
from xaibench.foreign.table import Table

_TORCH_SAMPLE = 1000


class ForeignModel:
    """An estimator, a pipeline, a bare booster, a torch module or a function.

    Its methods take whole rows, as a frame like ``table.frame``.

    Attributes:
        order: For each column that the model takes, in its order, the place in ``table.frame``.
        classes: The labels, in the order of the probabilities. For a model that does not list them
            they are the places of its probabilities, known after the first call, and there are none
            if it gives only labels.
    """

    def __init__(self, model: Any, table: Table) -> None:
        self._table = table
        self._is_torch = is_instance(model, "torch.nn", "Module")
        self.order = list(range(table.frame.shape[1]))
        if self._is_torch:
            if text := [name for name, column in table.frame.items() if not is_numeric(column)]:
                raise InputError(f"A torch module takes numbers, but {text} hold something else.")
            sample = table.frame.iloc[:: 1 + len(table.frame) // _TORCH_SAMPLE]
            self._interface = torch_interface(model, self.as_input(sample))
        else:
            self._interface = interface_of(model)
            self._names = self._match_columns(type(model).__name__)
        self.classes: list[Any] = self._interface.classes

    @property
    def scores_apart(self) -> bool:
        """Whether labels and scores take a call each, and so may disagree."""
        return bool(self._interface.predict_proba or self._interface.decision_function)

    def as_input(self, rows: pd.DataFrame) -> Any:
        """What the model is handed for these rows."""
        if self._is_torch:
            return rows.to_numpy(dtype=np.float64, na_value=np.nan)
        if self.order != sorted(self.order):
            rows = rows.iloc[:, self.order]
        if self._names and (not self._table.named or self._names != rows.columns.tolist()):
            return rows.set_axis(self._names, axis=1)
        given = self._table.as_given(rows)
        fitted_on_array = self._interface.width is not None and not self._names
        if fitted_on_array and hasattr(given, "columns") and isinstance(rows.columns[0], str):
            return rows.to_numpy(copy=True)
        return given

    def labels(self, rows: pd.DataFrame) -> NDArray[Any]:
        """The model's own label for each row."""
        return self.predict(rows)[0]

    def probabilities(self, rows: pd.DataFrame) -> Floats | None:
        """A column for each of ``classes``, or None if the model gives only labels."""
        if self._interface.predict_proba is None:
            return self.predict(rows)[1]
        output = self._call(self._interface.predict_proba, rows).astype(np.float64)
        probabilities = output if output.ndim == 2 else np.column_stack([1 - output, output])
        self.classes = self.classes or list(range(probabilities.shape[1]))
        return probabilities

    def scores(self, rows: pd.DataFrame) -> Floats | None:
        """A column for each of ``classes``, on the scale of log-probabilities, or None.

        A decision function comes first, since it keeps its slope where probabilities round to 1.
        """
        if self._interface.decision_function is None:
            return logarithms(self.probabilities(rows))
        output = self._call(self._interface.decision_function, rows).astype(np.float64)
        return output if output.ndim == 2 else np.column_stack([0 * output, output])

    def predict(self, rows: pd.DataFrame) -> tuple[NDArray[Any], Floats | None]:
        """The labels, and the probabilities too if the same call gives them."""
        output = self._call(self._interface.predict, rows)
        if output.ndim == 1 and (output.dtype.kind != "f" or self._interface.classes):
            return output, None
        labels, probabilities = _read_numbers(output)
        if probabilities is not None:
            self.classes = self.classes or list(range(probabilities.shape[1]))
        return (np.array(self.classes)[labels] if output.ndim == 2 else labels), probabilities

    def _call(self, function: Callable[[Any], Any], rows: pd.DataFrame) -> NDArray[Any]:
        returned = function(self.as_input(rows))
        if is_instance(returned, "torch", "Tensor"):
            returned = returned.detach().cpu()
        output = np.asarray(returned)
        if output.ndim not in (1, 2) or len(output) != len(rows):
            raise InputError(
                "The model must return one label, or one row of probabilities, for each row: it "
                f"returned shape {output.shape} for {len(rows)}."
            )
        return output[:, 0] if output.shape[1:] == (1,) else output

    def _match_columns(self, model_name: str) -> list[str]:
        """Set ``order``, and return the names that the model expects, if it expects any."""
        names, width = self._interface.names, self._interface.width
        columns = list(self._table.frame.columns)
        # LightGBM and CatBoost make up names for the columns of an array.
        numbered = [name.removeprefix("Column_") for name in names] == list(map(str, self.order))
        for spell in (str, _as_lightgbm_spells):
            places = {spell(column): place for place, column in enumerate(columns)}
            if self._table.named and len(names) == len(columns) and set(names) == set(places):
                self.order = [places[name] for name in names]
                return names
        if names and self._table.named and not numbered:
            ours, theirs = ({_as_lightgbm_spells(n): n for n in each} for each in (columns, names))
            differing = [(theirs | ours)[key] for key in sorted(ours.keys() ^ theirs.keys())]
            raise InputError(
                f"The model was fitted on the columns {names}, and data's differ in "
                f"{differing or columns}."
            )
        if width not in (None, len(columns)):
            raise InputError(
                f"This {model_name} was fitted on {width} columns, not {len(columns)}."
            )
        return [] if names[:1] == ["Column_0"] and numbered else names


def logarithms(probabilities: Floats | None) -> Floats | None:
    """Finite logarithms. A forest's 0 means only less than the least that it can express."""
    if probabilities is None:
        return None
    floor = probabilities[probabilities > 0].min(initial=1) / 2
    return np.log(np.fmax(probabilities, max(floor, 1e-300)))


def _as_lightgbm_spells(name: Hashable) -> str:
    return str(name).replace(" ", "_")


def _read_numbers(output: NDArray[Any]) -> tuple[NDArray[Any], Floats | None]:
    """Labels and probabilities from rows of probabilities, those of class 1, or whole numbers."""
    if output.ndim == 2:
        if output.dtype.kind not in "biuf" or not np.allclose(output.sum(axis=1), 1, atol=1e-2):
            raise InputError(
                "The model returns several values for a row, but they are not probabilities that "
                "sum to 1. For scores or logits, return their argmax or softmax."
            )
        return output.argmax(axis=1), output.astype(np.float64)
    is_chance, is_whole = (output >= 0) & (output <= 1), output == np.rint(output)
    if not (valid := is_chance | is_whole).all():
        raise InputError(
            f"The model returned {output[~valid][0]:g}, which is neither a label nor a "
            "probability. For a regressor, pass a function that compares it with a threshold, "
            "such as lambda rows: model.predict(rows) > 100."
        )
    labels = np.where(is_chance, output > 0.5, output).astype(np.int64)
    if is_whole.all():
        return labels, None
    chances = output.astype(np.float64)
    return labels, np.column_stack([1 - chances, chances])
