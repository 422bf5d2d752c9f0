"""A two-class model as plain functions of rows, and how much of it a method is given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from xaibench.core.arrays import Floats, Integers

Access: TypeAlias = Literal["labels", "probabilities", "gradients"]

# Each level includes those before it. The values are for captions and messages.
ACCESS: dict[Access, str] = {
    "labels": "labels only",
    "probabilities": "probabilities",
    "gradients": "probabilities and gradients",
}


def covers(given: Access, needed: Access) -> bool:
    """Whether one level of access includes another."""
    return list(ACCESS).index(given) >= list(ACCESS).index(needed)


@dataclass(frozen=True)
class Model:
    """What can be asked of a model. Each function takes an n × d float64 matrix.

    Attributes:
        labels: Gives 0 or 1 for each row.
        probabilities: Gives the probabilities of class 0 and class 1, as two columns.
        gradients: Gives those probabilities, and the slopes of P(class 1) per unit of x.
    """

    labels: Callable[[Floats], Integers]
    probabilities: Callable[[Floats], Floats] | None = None
    gradients: Callable[[Floats], tuple[Floats, Floats]] | None = None

    @property
    def access(self) -> Access:
        return (
            "gradients" if self.gradients else "probabilities" if self.probabilities else "labels"
        )

    def limited_to(self, access: Access) -> "Model":
        """The same model, without what lies beyond that level of access."""
        return Model(
            self.labels,
            self.probabilities if covers(access, "probabilities") else None,
            self.gradients if covers(access, "gradients") else None,
        )

    def probabilities_or_labels(self, rows: Floats) -> Floats:
        """The probabilities, which are 0 and 1 if the model gives only labels."""
        if self.probabilities:
            return self.probabilities(rows)
        certain: Floats = _CERTAIN.take(self.labels(rows), axis=0)
        return certain


_CERTAIN = np.eye(2)
