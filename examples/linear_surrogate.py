"""A linear surrogate, in the manner of LIME.

xaibench run examples/linear_surrogate.py:linear_surrogate lime --suite quick
xaibench run examples/linear_surrogate.py:by_spread --suite quick
"""

from functools import partial

from sklearn.linear_model import Ridge

import xaibench as xb


def linear_surrogate(problem: xb.Problem, spread: float = 1.0) -> xb.Ranking:
    offsets = spread * problem.rng.normal(size=(problem.budget, problem.dim))
    y = problem.predict_proba(problem.source + problem.scale * offsets)[:, 1]
    # The fit is per unit of offset, and from_slopes takes slopes per unit of x.
    slopes = Ridge().fit(offsets, y).coef_ / problem.scale
    return xb.Ranking.from_slopes(problem, slopes)


# A dict runs several settings side by side.
by_spread = {f"spread {s}": partial(linear_surrogate, spread=s) for s in (0.5, 1.0, 2.0)}
