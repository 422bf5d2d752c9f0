"""A user's model as one question, does this point flip, within a budget of rows."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.core.errors import InputError, check_choice
from xaibench.explanation.columns import Columns
from xaibench.foreign.model import ForeignModel, logarithms

# A call holds about this many values at most, which bounds the memory that a wide table takes.
_VALUES_IN_A_CALL = 2**22


class Reply(NamedTuple):
    """What the model said of some points.

    Attributes:
        flips: Whether each flips.
        margins: The log-odds of the likeliest class that is a flip, against the likeliest that is
            not. With only labels, it is +1 for a flip and otherwise −1.
        scores: Each class's log-probability or decision score, if the model gave any.
    """

    flips: Booleans
    margins: Floats
    scores: Floats | None

    def take(self, rows: Integers | slice) -> "Reply":
        scores = None if self.scores is None else self.scores[rows]
        return Reply(self.flips[rows], self.margins[rows], scores)


class Oracle:
    """Asks the model about points. Its first call, for the label of x, carries ``sample`` too.

    An estimator's ``predict`` decides what flips, and its scores guide the search. Nearly
    always the label is the likeliest class, so one call gives both. That is assumed until a label
    says otherwise.

    Attributes:
        label: The model's label for x.
        sample_flips: Whether each point of the sample flips.
        queries: The rows sent so far.
        trusting: Whether labels are still read from the scores.
    """

    def __init__(
        self, classifier: ForeignModel, columns: Columns, target: Any, budget: int, sample: Floats
    ) -> None:
        self._classifier, self._columns, self._target = classifier, columns, target
        self._budget, self.queries = budget, 0
        self.rows_in_a_call = _VALUES_IN_A_CALL // columns.row.shape[1]
        labels = self.labels(np.vstack([columns.grid.source, sample]))
        self.label = labels[:1].tolist()[0]
        self.sample_flips = self.is_flip(labels[1:])
        if target is not None:
            if classifier.classes:
                check_choice("target", target, classifier.classes)
            if target == self.label:
                raise InputError(f"The model already gives x the target class, {target!r}.")
        self._two_calls = classifier.scores_apart and self.label in classifier.classes
        self.trusting = self._two_calls

    @property
    def remaining(self) -> int:
        """How many more points may be asked about."""
        rows_each = 2 if self._two_calls and not self.trusting else 1
        return (self._budget - self.queries) // rows_each

    def allow(self, rows: int) -> None:
        """Add to the budget."""
        self._budget += rows

    def is_flip(self, labels: NDArray[Any]) -> Booleans:
        return np.asarray(labels != self.label if self._target is None else labels == self._target)

    def labels(self, points: Floats) -> NDArray[Any]:
        """The model's own label for each point."""
        self.queries += len(points)
        return self._classifier.labels(self._columns.frame(points))

    def ask(self, points: Floats) -> Reply:
        self.queries += len(points)
        rows = self._columns.frame(points)
        if not self._two_calls:
            labels, probabilities = self._classifier.predict(rows)
            scores = logarithms(probabilities)
        else:
            scores = self._classifier.scores(rows)
            assert scores is not None
            likeliest = np.array(self._classifier.classes)[scores.argmax(axis=1)]
            labels = likeliest if self.trusting else self.labels(points)
        flips = self.is_flip(labels)
        # Scores that take only two values, as a single tree's may, say no more than labels.
        if scores is None or not ((scores > scores.min()) & (scores < scores.max())).any():
            return Reply(flips, np.where(flips, 1.0, -1.0), None)
        wanted = self.wanted_classes()
        return Reply(flips, scores[:, wanted].max(axis=1) - scores[:, ~wanted].max(axis=1), scores)

    def wanted_classes(self) -> Booleans:
        """Which columns of the scores count as a flip."""
        # A function's classes are known only once it has given probabilities.
        if self._target is not None:
            check_choice("target", self._target, self._classifier.classes)
        return self.is_flip(np.array(self._classifier.classes))
