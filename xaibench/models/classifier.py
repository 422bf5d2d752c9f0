"""What trees and networks have in common, and the two-class model that either one makes.

A *move* is one feature going one way. Move 2·i lowers feature i, and move 2·i + 1 raises it. A
*step* is how many units each of a cluster's features has moved: its distance over √order.
"""

import math
from functools import partial
from typing import Protocol

import numpy as np

from xaibench.core.arrays import NOT_FINITE, Floats, Integers
from xaibench.core.compiled import inlined, kernel
from xaibench.core.errors import InputError
from xaibench.core.model import Model


class Rays(Protocol):
    """A classifier as it looks along the rays from one source."""

    def first_flips(self, moves: Integers, far: float) -> Floats:
        """The first step at which each row of moves changes the class, or infinity past ``far``."""

    def bound(
        self, made: Integers, candidates: Integers, free: int, lead: int, near: float, far: float
    ) -> tuple[Floats, Floats]:
        """A test that rules out most ways of adding ``free`` candidates to the moves ``made``.

        It gives, for each other class, the gain that is needed and a row of gains, one for each
        candidate. That class can win between the steps ``near`` and ``far`` only if the gains of
        the chosen candidates add up to what is needed. One of the chosen is among the first
        ``lead``, which the test may use to be stricter.
        """


class Classifier(Protocol):
    """A model that gives each class a score. The first of the highest scores wins.

    Attributes:
        logits: Whether the probabilities are the scores' softmax, and not their shares of the sum.
    """

    @property
    def logits(self) -> bool: ...

    def scores(self, rows: Floats) -> Floats: ...

    def rays(self, source: Floats, scale: Floats) -> Rays: ...


def two_class_model(classifier: Classifier, source: Floats) -> Model:
    """A classifier of two classes as it is. Of more, class 0 is the source's and 1 is any other.

    Its probabilities then compare the source's class with the strongest other, so that they pass
    one half exactly where the label changes.
    """
    scores = classifier.scores(source[None])[0]
    zero = int(scores.argmax()) if len(scores) > 2 else 0
    gradients = partial(_gradients, classifier, zero) if hasattr(classifier, "slopes") else None
    return Model(
        partial(_labels, classifier, zero), partial(_probabilities, classifier, zero), gradients
    )


def _labels(classifier: Classifier, zero: int, rows: Floats) -> Integers:
    return _labels_from_scores(classifier.scores(rows), zero)


def _probabilities(classifier: Classifier, zero: int, rows: Floats) -> Floats:
    return _probabilities_from_scores(classifier.scores(rows), zero, classifier.logits)


def _gradients(classifier: Classifier, zero: int, rows: Floats) -> tuple[Floats, Floats]:
    scores, slopes = classifier.slopes(rows, zero)  # type: ignore[attr-defined]
    probabilities = _probabilities_from_scores(scores, zero, True)
    slopes *= probabilities[:, :1] * probabilities[:, 1:]
    return probabilities, slopes


@inlined
def strongest_other(scores: Floats, own: int) -> int:
    """The class of highest score, apart from ``own``."""
    best = int(own == 0)
    for other in range(best + 1, len(scores)):
        if other != own and scores[other] > scores[best]:
            best = other
    return best


@inlined
def is_beaten(scores: Floats, own: int) -> bool:
    other = strongest_other(scores, own)
    return bool(scores[other] > scores[own] or (scores[other] == scores[own] and other < own))


@inlined
def check_finite(rows: Floats) -> None:
    # Zero times a number is zero, unless that number is NaN or infinite. A sum vectorises.
    total, values = 0.0, rows.reshape(-1)
    for place in range(len(values)):
        total += 0.0 * values[place]
    if math.isnan(total):
        raise InputError(NOT_FINITE)


@kernel
def _labels_from_scores(scores: Floats, zero: int) -> Integers:
    labels = np.empty(len(scores), dtype=np.int64)
    for row in range(len(scores)):
        labels[row] = is_beaten(scores[row], zero)
    return labels


@kernel
def _probabilities_from_scores(scores: Floats, zero: int, logits: bool) -> Floats:
    probabilities = np.empty((len(scores), 2))
    for row in range(len(scores)):
        own, other = scores[row, zero], scores[row, strongest_other(scores[row], zero)]
        if logits:
            smaller = math.exp(-abs(other - own))
            own, other = (smaller, 1.0) if other > own else (1.0, smaller)
        probabilities[row, 0] = own / (own + other)
        probabilities[row, 1] = other / (own + other)
    return probabilities
