"""A user's table as features that move continuously, and their model's output on such rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xaibench.core.arrays import NOT_FINITE, Floats, Integers
from xaibench.core.errors import InputError
from xaibench.core.limits import BACKGROUND_ROWS, MAX_DIM, MIN_DIM
from xaibench.core.model import Model
from xaibench.foreign.features import Feature, as_numbers, find_features
from xaibench.foreign.model import ForeignModel
from xaibench.foreign.table import Table

# Whole numbers with more values than this, such as ages, move like any other number.
MOST_LEVELS = 10
# A copy of the model is compared with it on many points around a few rows, and on a few points
# around each row that is to be explained.
_SAMPLED_ROWS, _POINTS_PER_SAMPLED_ROW = 16, 128
_ROWS_AT_ONCE, _POINTS_PER_EXPLAINED_ROW = 500, 4


class Sample(NamedTuple):
    """The model's output on the same number of points for each of some rows, its own first."""

    rows: pd.DataFrame
    points: Floats
    labels: Any
    probabilities: Floats | None


class OwnRows:
    """The table and the model.

    Attributes:
        features: The columns that move. ``values`` and ``scale`` have an entry for each.
        fixed: Why each other column does not.
    """

    def __init__(self, model: Any, data: Any, x: Any) -> None:
        self.table = Table(data, x)
        self.classifier = ForeignModel(model, self.table)
        frame = self.table.frame
        reasons = {
            column: _why_fixed(feature, frame[column])
            for feature in find_features(frame)
            for column in feature.columns
        }
        self.fixed = {column: reason for column in frame if (reason := reasons[column])}
        self.features = [column for column in frame if column not in self.fixed]
        if not MIN_DIM <= len(self.features) <= MAX_DIM:
            held = ", ".join(f"{column} ({reason})" for column, reason in self.fixed.items())
            raise InputError(
                f"A space needs {MIN_DIM} to {MAX_DIM:,} columns that can move continuously, and "
                f"data has {len(self.features):,}." + (f" Held fixed: {held}." if held else "")
            )
        self.values = self.values_of(frame)
        self.scale: Floats = np.nanstd(self.values, axis=0)
        self.sample = self._sample()

    def values_of(self, rows: pd.DataFrame) -> Floats:
        return np.column_stack([as_numbers(rows[column]) for column in self.features])

    def whole_rows(self, rows: pd.DataFrame, values: Floats) -> pd.DataFrame:
        """Each row repeated in turn, with these values of the features."""
        moved = pd.DataFrame(values, columns=pd.Index(self.features))
        if not self.fixed:
            return moved
        repeats = np.arange(len(rows)).repeat(len(values) // len(rows))
        held = rows[list(self.fixed)].iloc[repeats].reset_index(drop=True)
        return pd.concat([moved, held], axis=1)[self.table.frame.columns]

    def typical(self) -> tuple[pd.DataFrame, Floats]:
        """One row, and its features' values."""
        return self.sample.rows.iloc[:1], self.sample.points[0, 0]

    def background(self, source: Floats) -> Floats:
        """Evenly spaced rows of the data, with the source's values in their gaps."""
        count = min(len(self.values), BACKGROUND_ROWS)
        values = self.values[np.arange(count) * len(self.values) // count]
        return np.where(np.isnan(values), source, values)

    def model(self, row: pd.DataFrame, source: Floats) -> Model:
        """The user's model around a row, with two classes as ``two_class_model`` defines them."""
        classes = self.classifier.classes or np.unique(self.sample.labels).tolist()
        if len(classes) == 2:
            zero = classes[0]
        else:
            zero = self.classifier.labels(self.whole_rows(row, source[None]))[0]
        labels = partial(self._labels, row, zero)
        if self.sample.probabilities is None:
            return Model(labels)
        return Model(labels, partial(self._probabilities, row, classes.index(zero)))

    def samples_at(self, rows: pd.DataFrame) -> Iterator[Sample]:
        """Each row that has no gap, and points that keep about half of its values, as rays do."""
        rng, values = np.random.default_rng(0), self.values_of(rows)
        whole = np.flatnonzero(~np.isnan(values).any(axis=1))
        for first in range(0, len(whole), _ROWS_AT_ONCE):
            places = whole[first : first + _ROWS_AT_ONCE]
            shape = len(places), _POINTS_PER_EXPLAINED_ROW, len(self.features)
            steps = rng.standard_normal(shape) * rng.integers(2, size=shape)
            steps[:, 0] = 0
            yield self._asked(rows.iloc[places], values[places, None] + self.scale * steps)

    def _labels(self, row: pd.DataFrame, zero: Any, values: Floats) -> Integers:
        if not len(values):
            return np.zeros(0, dtype=np.int64)
        labels = self.classifier.labels(self.whole_rows(row, _finite(values)))
        return np.asarray(labels != zero, dtype=np.int64)

    def _probabilities(self, row: pd.DataFrame, zero: int, values: Floats) -> Floats:
        if not len(values):
            return np.zeros((0, 2))
        rows = self.whole_rows(row, _finite(values))
        every = self.classifier.probabilities(rows)
        if every is None:
            # A function's probabilities pass for labels in a batch where all are 0 or 1.
            every = np.eye(2)[self.classifier.labels(rows)]
        pair = np.column_stack([every[:, zero], np.delete(every, zero, axis=1).max(axis=1)])
        shares: Floats = pair / pair.sum(axis=1, keepdims=True)
        return shares

    def _sample(self) -> Sample:
        """Around each row: the features of other rows, and Gaussian steps of many sizes."""
        rng, (count, dim) = np.random.default_rng(0), self.values.shape
        filled = np.where(np.isnan(self.values), np.nanmean(self.values, axis=0), self.values)
        places = rng.permutation(count)[:_SAMPLED_ROWS]
        shape = len(places), _POINTS_PER_SAMPLED_ROW // 2
        steps = rng.standard_normal((*shape, dim)) * np.linspace(0, 3, shape[1])[:, None]
        near, others = (
            filled[places, None] + self.scale * steps,
            filled[rng.integers(count, size=shape)],
        )
        return self._asked(self.table.frame.iloc[places], np.concatenate([near, others], axis=1))

    def _asked(self, rows: pd.DataFrame, points: Floats) -> Sample:
        whole = self.whole_rows(rows, points.reshape(-1, len(self.features)))
        try:
            return Sample(
                rows, points, self.classifier.labels(whole), self.classifier.probabilities(whole)
            )
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The model fails on rows in which {self.features} have moved by a few standard "
                f"deviations ({type(error).__name__}: {error}). If one of these columns holds "
                'categories, make it so with data.astype({column: "category"}).'
            ) from error


def _why_fixed(feature: Feature, column: "pd.Series[Any]") -> str | None:
    if feature.kind == "whole":
        return None if column.nunique() > MOST_LEVELS else "few whole numbers"
    return None if feature.kind == "continuous" else feature.kind


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise InputError(NOT_FINITE)
    return values
