"""What the rivals share: queries by offset, random directions, and seeding a library."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from xaibench.core.arrays import Booleans, Clusters, Floats
from xaibench.core.clusters import count_clusters
from xaibench.core.problem import Problem

# The most values that a rival puts in one matrix, so that memory does not grow with the budget.
BATCH_VALUES = 2**20
_ROUNDS = 32
_SHARE_FOR_SPREAD, _SPREAD_ROUNDS = 0.15, 12

_Number = TypeVar("_Number", np.int8, np.float64)


def is_limited(problem: Problem) -> bool:
    """Whether clusters may move only some of the features, which calls for other settings."""
    return problem.max_order < problem.dim


def rows_at(problem: Problem, offsets: Floats) -> Floats:
    rows = problem.scale * offsets
    rows += problem.source
    return rows


def flips(problem: Problem, offsets: Floats) -> Booleans:
    """Whether each offset changes the label."""
    flipped: Booleans = problem.predict(rows_at(problem, offsets)) != problem.label
    return flipped


def probability(problem: Problem, offsets: Floats) -> Floats:
    """P(class 1) at each offset."""
    return problem.predict_proba(rows_at(problem, offsets))[:, 1]


def random_clusters(problem: Problem, count: int) -> Clusters:
    """Clusters drawn uniformly from all that are allowed, the zero cluster included."""
    dim, max_order, rng = problem.dim, problem.max_order, problem.rng
    if max_order == dim:
        return rng.integers(-1, 2, size=(count, dim), dtype=np.int8)
    total = 1 + count_clusters(dim, max_order)
    shares = [(math.comb(dim, order) << order) / total for order in range(max_order + 1)]
    orders = rng.choice(max_order + 1, size=(count, 1), p=shares)
    signs = rng.choice(np.array([-1, 1], dtype=np.int8), size=(count, max_order))
    return _on_random_features(problem, signs * (np.arange(max_order) < orders))


def in_shell(
    problem: Problem, count: int, inner: float, outer: float, order: int | None = None
) -> Floats:
    """Offsets spread uniformly between two distances from the source.

    Each moves ``order`` features drawn at random, or by default all of them.
    """
    order = order or problem.dim
    offsets = problem.rng.standard_normal((count, order))
    lengths = np.sqrt(np.vecdot(offsets, offsets))
    volumes = problem.rng.uniform((inner / outer) ** order, 1, count)
    offsets *= (outer * volumes ** (1 / order) / lengths)[:, None]
    return offsets if order == problem.dim else _on_random_features(problem, offsets)


def _on_random_features(problem: Problem, values: NDArray[_Number]) -> NDArray[_Number]:
    """Rows that hold the values of each given row at distinct random features, and 0 elsewhere."""
    count, order = values.shape
    features = problem.rng.random((count, problem.dim)).argpartition(np.arange(order))[:, :order]
    rows = np.zeros((count, problem.dim), dtype=values.dtype)
    np.put_along_axis(rows, features, values, axis=1)
    return rows


def nearest_first(offsets: Floats) -> Floats:
    return offsets[np.argsort(np.linalg.norm(offsets, axis=1), kind="stable")]


def nearest_flips(problem: Problem, count: int, rows: int) -> Floats:
    """Spend that many rows to find up to ``count`` offsets that flip, as near as possible.

    Rows are drawn from a ball that grows while too few flip, and then shrinks to the farthest
    offset kept. So it finds its own size, whatever the distance to the boundary.
    """
    found = np.zeros((0, problem.dim))
    # These offsets move every feature, so each may go as far as it does in an allowed cluster.
    reach = problem.max_distance * math.sqrt(problem.dim / problem.max_order)
    radius = min(math.sqrt(problem.dim) * (0.5 if is_limited(problem) else 1), reach)
    batch = min(max(rows // _ROUNDS, 2), BATCH_VALUES // problem.dim)
    for spent in range(0, rows, batch):
        drawn = in_shell(problem, min(batch, rows - spent), 0, radius)
        found = nearest_first(np.vstack([found, drawn[flips(problem, drawn)]]))[:count]
        if len(found) == count:
            radius = float(np.linalg.norm(found[-1]))
        elif len(found) <= count * spent / rows / 2:
            radius = min(1.25 * radius, reach)
    return found


def spread_that_flips(problem: Problem, share: float) -> float:
    """The standard deviation at which about that share of Gaussian offsets flip, and at most 2.

    It spends a small part of the budget on the Robbins–Monro method: each round moves the spread
    against the error in the share, by less than the round before.
    """
    rows = int(_SHARE_FOR_SPREAD * problem.remaining)
    rounds, spread = min(rows, _SPREAD_ROUNDS), 0.5
    for done in range(rounds):
        batch = min(rows // rounds, BATCH_VALUES // problem.dim)
        error = flips(problem, problem.rng.normal(0, spread, (batch, problem.dim))).mean() - share
        spread = min(2.0, spread * math.exp(-2 * error / math.sqrt(1 + done)))
    return spread


def draw_seed(problem: Problem) -> int:
    """A seed for a library, from the method's own stream."""
    return int(problem.rng.integers(2**32))


@contextmanager
def borrowed_global_stream(problem: Problem) -> Iterator[None]:
    """Seed NumPy's global stream for a library that draws from it, and put it back afterwards."""
    state = np.random.get_state()
    np.random.seed(draw_seed(problem))
    try:
        yield
    finally:
        np.random.set_state(state)
