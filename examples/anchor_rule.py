import numpy as np

import xaibench as xb


def anchor_rule(problem: xb.Problem) -> xb.Ranking:
    """Grow an anchor, a rule under which the label holds. The way out breaks its conditions."""
    offsets = problem.rng.normal(size=(problem.budget, problem.dim))
    same = problem.predict(problem.source + problem.scale * offsets) == problem.label
    moves = np.vstack([np.eye(problem.dim), -np.eye(problem.dim)])
    holds = offsets @ moves.T < 0.5  # Each condition forbids one feature to rise, or to fall.
    way_out = np.zeros(problem.dim)
    for _ in range(problem.max_order):
        gains = holds[same].sum(axis=0) / holds.sum(axis=0).clip(1) - same.mean()
        way_out += gains.max() * moves[best := gains.argmax()]
        same, holds = same[holds[:, best]], holds[holds[:, best]]
    return xb.Ranking.from_slopes(problem, way_out / problem.scale * (1 - 2 * problem.label))
