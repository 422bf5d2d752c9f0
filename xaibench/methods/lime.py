"""LIME (Ribeiro, Singh and Guestrin, 2016), through the lime library."""

import math

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from xaibench.core.arrays import Floats
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.sampling import (
    BATCH_VALUES,
    draw_seed,
    is_limited,
    rows_at,
    spread_that_flips,
)

# With this many rows for each feature, the mean of several fits is nearly as good as one big fit.
_LEAST_ROWS_PER_DIM = 16
_NARROWING = 0.4
_SHARE_THAT_FLIPS = 0.2


def lime(problem: Problem) -> Ranking:
    """Fit LIME's linear surrogate to samples around the source, and follow its slopes."""
    return Ranking.from_slopes(problem, lime_slopes(problem))


def lime_slopes(problem: Problem) -> Floats:
    """The surrogate's slopes of P(class 1) per unit of x."""
    dim = problem.dim
    if problem.remaining < 2:
        return np.zeros(dim)
    spread = _spread(problem)
    explainer = LimeTabularExplainer(
        # lime reads only the mean and the standard deviation of its training data.
        np.array([[-spread] * dim, [spread] * dim]),
        discretize_continuous=False,
        sample_around_instance=True,
        feature_selection="none",
        random_state=draw_seed(problem),
    )
    weights = np.zeros(dim)
    # lime holds several copies of its samples, so a large budget is spent over several fits.
    fits = max(1, problem.remaining // max(BATCH_VALUES // dim, _LEAST_ROWS_PER_DIM * dim))
    for left in range(fits, 0, -1):
        explanation = explainer.explain_instance(
            np.zeros(dim),
            lambda offsets: problem.predict_proba(rows_at(problem, offsets)),
            num_features=dim,
            num_samples=problem.remaining // left,
        )
        for feature, weight in explanation.local_exp[1]:
            weights[feature] += weight
    # A constant output leaves rounding errors, which are no slopes.
    weights[np.abs(weights) < 1e-15] = 0
    return weights / (fits * spread * problem.scale)


def _spread(problem: Problem) -> float:
    """The samples' standard deviation. Rarer flips tell more about the nearest ones."""
    if is_limited(problem):
        return spread_that_flips(problem, _SHARE_THAT_FLIPS)
    # Lengths of Gaussian offsets vary by a share of about 1/√d, so this draws them in by the same
    # part of their range at every dimension.
    return math.exp(-_NARROWING / math.sqrt(problem.dim))
