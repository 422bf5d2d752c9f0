"""A counterfactual search: sample around the nearest flips found so far, a little nearer in.

xaibench run examples/counterfactual_search.py:counterfactual_search dfest --suite quick
"""

import numpy as np

import xaibench as xb

ROUNDS = 20


def counterfactual_search(problem: xb.Problem) -> xb.Ranking:
    found = np.empty((0, problem.dim))  # Offsets that flip, nearest first.
    while problem.remaining:
        count = min(problem.remaining, max(1, problem.budget // ROUNDS))
        offsets = problem.rng.normal(size=(count, problem.dim))
        if len(found):
            centre = found[: problem.k].mean(axis=0)
            offsets = centre + 0.5 * np.abs(centre).mean() * offsets
            distances = np.linalg.norm(found[0]) * problem.rng.uniform(0.85, 1.05, (count, 1))
            offsets *= distances / np.linalg.norm(offsets, axis=1, keepdims=True)
        flips = problem.predict(problem.source + problem.scale * offsets) != problem.label
        found = np.vstack([found, offsets[flips]])
        found = found[np.argsort(np.linalg.norm(found, axis=1))]
    return xb.Ranking.from_points(problem, problem.source + problem.scale * found)
