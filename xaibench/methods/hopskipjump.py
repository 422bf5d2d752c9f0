"""HopSkipJump (Chen, Jordan and Wainwright, 2020), through the Adversarial Robustness Toolbox."""

import math
import warnings
from contextlib import suppress
from typing import Any

import numpy as np

from xaibench.core.arrays import Booleans, Floats
from xaibench.core.errors import BudgetExhausted
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.sampling import (
    BATCH_VALUES,
    borrowed_global_stream,
    flips,
    is_limited,
    nearest_flips,
)

with warnings.catch_warnings():
    # Only other parts of ART need PyTorch.
    warnings.filterwarnings("ignore", "PyTorch not found")
    from art.attacks.evasion import HopSkipJump
    from art.estimators.classification import BlackBoxClassifier

_SHARE_FOR_START = 0.3
# The attack takes this many steps, times log(budget / d).
_STEPS = 2
# How far the probes lie from the boundary point, as a share of its distance from the source.
_PROBE_RADIUS, _PROBE_RADIUS_IF_LIMITED = 0.3, 1.0
# Bisection ends within this share of the distance, over √d. Such wide probes need no more.
_TOLERANCE = 0.3
_ROWS_PER_DIM_FOR_NORMALS = 100


def hopskipjump(problem: Problem) -> Ranking:
    """Walk the boundary towards the source, and follow the normals or the flips met on the way."""
    start = np.zeros((0, problem.dim))
    while not len(start) and problem.remaining:
        start = nearest_flips(problem, 1, math.ceil(_SHARE_FOR_START * problem.remaining))
    if not len(start):
        return empty(problem)
    attack = _Attack(problem, start.astype(np.float32))
    with borrowed_global_stream(problem), suppress(BudgetExhausted):
        attack.run()
    # Few probes give a noisy normal. Flips say more, unless they have to be cut to a few features.
    few_probes = problem.budget < _ROWS_PER_DIM_FOR_NORMALS * problem.dim
    if not attack.way_out.any() or (few_probes and not is_limited(problem)):
        return Ranking.from_queries(problem)
    return Ranking.from_slopes(problem, attack.way_out / problem.scale * (1 - 2 * problem.label))


class _Attack(HopSkipJump):  # type: ignore[misc]
    """ART's attack on offsets, where class 1 means a flip. It keeps the normals that ART drops."""

    def __init__(self, problem: Problem, start: np.ndarray) -> None:
        self.problem, self.start = problem, start
        self.way_out: Floats = np.zeros(problem.dim)
        box = (-problem.max_distance, problem.max_distance)
        most = BATCH_VALUES // problem.dim
        steps = math.ceil(_STEPS * math.log1p(problem.budget / problem.dim))
        # Step t takes √t times as many probes as the first.
        first = int(problem.remaining / np.sqrt(np.arange(1, steps + 1)).sum())
        super().__init__(
            BlackBoxClassifier(self._classes, (problem.dim,), 2, box, preprocessing=None),
            batch_size=most,
            # Every step costs a query, so it is the budget that ends the attack.
            max_iter=problem.budget,
            max_eval=most,
            init_eval=min(max(2, first), most),
            verbose=False,
        )
        self.theta = _TOLERANCE / math.sqrt(problem.dim)

    def run(self) -> None:
        self.generate(np.zeros_like(self.start), np.array([[1, 0]]), x_adv_init=self.start)

    def _classes(self, offsets: np.ndarray) -> Booleans:
        # ART checks the source and the start. If rounding to single precision undid the start's
        # flip, it would draw another without a seed.
        if len(offsets) == 1 and (not offsets.any() or (offsets == self.start).all()):
            flipped = offsets.any(axis=1)
        else:
            flipped = flips(self.problem, offsets)
        return np.column_stack([~flipped, flipped])

    def _compute_delta(self, *, current_sample: np.ndarray, **_: Any) -> float:
        # ART would tie this to theta, and in the first step to the size of the box.
        radius = _PROBE_RADIUS_IF_LIMITED if is_limited(self.problem) else _PROBE_RADIUS
        return radius * float(np.linalg.norm(current_sample))

    def _compute_update(self, *, num_eval: int, **arguments: Any) -> Any:
        probes = max(1, min(num_eval, self.problem.remaining))
        normal = super()._compute_update(num_eval=probes, **arguments)
        self.way_out += probes * normal
        return normal
