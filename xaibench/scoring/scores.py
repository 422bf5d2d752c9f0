"""The scores by name. Rows, tables, entries and the site all read them from here."""

import math
from typing import NamedTuple


class Score(NamedTuple):
    """An answer's scores. Higher is better for ``precision``, and lower for the others.

    Example:
        >>> space = xb.make_space("funnel", dim=8)
        >>> xb.score(space, space.truth())
        Score(loss=0.0, precision=1.0, regret=0.0, first_regret=0.0)
    """

    loss: float
    precision: float
    regret: float
    first_regret: float


class Definition(NamedTuple):
    """What a reader needs to know of a score. Each runs from 0 up to ``most``."""

    title: str
    meaning: str
    failed: float
    higher_is_better: bool = False
    most: float = 1.0

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"


SCORES = {
    "loss": Definition(
        "ranking loss",
        "How far the answer's clusters are from the true ones, in features and in place.",
        failed=1.0,
        most=math.inf,
    ),
    "precision": Definition(
        "precision",
        "The share of the answer's places that hold one of the true nearest clusters.",
        failed=0.0,
        higher_is_better=True,
    ),
    "regret": Definition(
        "regret",
        "The share of the answer's flip distances that the true clusters would have saved.",
        failed=1.0,
    ),
    "first_regret": Definition(
        "first regret",
        "The regret of the answer's first cluster alone.",
        failed=1.0,
    ),
}
# What a cell scores if its method gave no valid answer.
FAILED = Score(**{name: definition.failed for name, definition in SCORES.items()})
