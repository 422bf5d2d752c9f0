"""DiCE (Mothilal, Sharma and Tan, 2020), through dice-ml's ``random`` method.

That method copies the source many times. In each pass it sets one more feature of each copy to a
random value within a permitted range, and asks the model about all the copies.
"""

import io
import math
from contextlib import redirect_stderr, redirect_stdout, suppress

import dice_ml
import numpy as np
import pandas as pd
from raiutils.exceptions import UserConfigValidationException

from xaibench.core.arrays import Floats
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.sampling import BATCH_VALUES, borrowed_global_stream, flips

# DiCE rounds to the decimals of its data, and is far quicker with none. So it is given whole
# numbers, and this one stands for the end of the permitted range.
_RANGE = 10_000
# The budget is divided among this many rounds, times √(budget / d).
_ROUNDS = 2
_MOST_ROUNDS = 24
_FIRST_WIDTH = 1.0


class _RoundOver(Exception):
    """Stops DiCE, which has no limit of its own on passes or queries."""


def dice(problem: Problem) -> Ranking:
    """Run DiCE in rounds, each within the range of the nearest flips so far."""
    names = [f"x{feature}" for feature in range(problem.dim)]
    lowest, source, highest = (np.full(problem.dim, end) for end in (-_RANGE, 0.0, _RANGE))
    data = dice_ml.Data(
        dataframe=pd.DataFrame([lowest, highest], columns=names, dtype=float).assign(label=[0, 1]),
        continuous_features=names,
        continuous_features_precision=dict.fromkeys(names, 0),
        outcome_name="label",
    )
    model = _Model(problem)
    explainer = dice_ml.Dice(data, dice_ml.Model(model, backend="sklearn"), method="random")
    rounds = min(1 + _ROUNDS * math.sqrt(problem.budget / problem.dim), _MOST_ROUNDS)
    passes = problem.max_order
    copies = min(math.ceil(problem.budget / rounds / passes), BATCH_VALUES // problem.dim)
    # DiCE draws progress bars and prints its failures, with no way to turn them off.
    unread = io.StringIO()
    with borrowed_global_stream(problem), redirect_stdout(unread), redirect_stderr(unread):
        while problem.remaining:
            model.passes_left = passes
            with suppress(_RoundOver, UserConfigValidationException):
                explainer.generate_counterfactuals(
                    pd.DataFrame([source], columns=names), problem.k, sample_size=copies
                )
            model.width = _next_width(problem, model.width)
    return Ranking.from_queries(problem)


def _next_width(problem: Problem, width: float) -> float:
    """How far a feature may move next: as far as the nearest flips did, or farther if none has."""
    found = (problem.flips_seen() - problem.source) / problem.scale
    if not len(found):
        return min(2 * width, problem.max_distance)
    if len(found) < min(problem.k, problem.dim):
        return width
    return float(np.abs(found).max(axis=1).mean())


class _Model:
    """The classifier that DiCE is given. It sends DiCE's rows on to the problem.

    It reports no flip, so that DiCE makes every pass. DiCE would otherwise stop at the first few
    flips and return a random choice of them, where the problem keeps the nearest.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.width, self.passes_left = problem, _FIRST_WIDTH, 0

    def predict_proba(self, frame: pd.DataFrame) -> Floats:
        problem = self.problem
        offsets = frame.to_numpy(dtype=float) * (self.width / _RANGE)
        if offsets.any():
            flips(problem, offsets[: problem.remaining])
            self.passes_left -= 1
            if not problem.remaining or not self.passes_left:
                raise _RoundOver
        return np.tile([1.0 - problem.label, problem.label], (len(frame), 1))
