"""The unstable clusters of a user's own model."""

import functools
import math
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.clusters import first_occurrences
from xaibench.core.errors import check_integer
from xaibench.core.limits import MAX_DIM, MAX_VALUES, check_budget
from xaibench.core.model import Model
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.explanation.classifier import Classifier
from xaibench.explanation.columns import Bounds, Columns
from xaibench.explanation.first_flips import ROWS_PER_RAY, first_flips
from xaibench.explanation.result import Explanation
from xaibench.search.nearest import find_nearest
from xaibench.search.options import Options

MAX_EXPLAINED_K = 1000
_ROWS_PER_FEATURE = 1000
_SEARCH_CALLS = 270
_MEASURING_CALLS = 25


def explain(
    model: Any,
    x: Any,
    data: Any,
    *,
    k: int = 8,
    max_order: int | None = None,
    frozen: Iterable[Hashable] = (),
    bounds: Bounds = "data",
    target: Any = None,
    budget: int | None = None,
    seed: int = 0,
) -> Explanation:
    """Find which features, moved together, change the model's label for ``x`` soonest.

    Args:
        model: A fitted classifier or pipeline, or a function from rows to labels or probabilities.
        x: The row to explain.
        data: Typical rows. They give each column its name, dtype, scale and range.
        k: How many answers to look for.
        max_order: The most features that may move together.
        frozen: Columns that may not move.
        bounds: ``"data"`` for each column's range, ``None``, or a mapping to (low, high).
        target: The class to reach. By default any other class counts.
        budget: The most rows to send to the model: by default 1,000 for each movable feature.
        seed: The seed of the search.
    """
    k = check_integer("k", k, 1, MAX_EXPLAINED_K)
    columns = Columns(x, data, frozen, bounds)
    dim = check_integer("The number of movable columns", len(columns.movable), 1, MAX_DIM)
    if max_order is not None and check_integer("max_order", max_order, 1, MAX_DIM) < dim:
        # At the limit, a cluster has 2·d·max_order neighbours of d values each.
        check_integer(f"With {dim:,} columns, max_order", max_order, 1, MAX_VALUES // (2 * dim**2))
    if budget is None:
        budget = min(_ROWS_PER_FEATURE * dim, MAX_VALUES // dim)
    budget = check_integer("The budget", check_budget(budget, dim), 10, MAX_VALUES)
    classifier = Classifier(model, columns, target)
    problem = functools.partial(
        Problem,
        Model(classifier.predict, classifier.predict_proba),
        background=columns.background,
        source=columns.source,
        scale=columns.scale,
        label=0,
        max_distance=4 * math.sqrt(dim),
        max_order=max_order,
        seed=seed,
    )

    # Spare candidates stand in for rays that round to one point, or that a scan moves down.
    candidates = 4 * k if columns.whole.any() else k + 4
    held_back = min(candidates * ROWS_PER_RAY + 1, budget // 3)
    found = find_nearest(
        problem(budget=budget - classifier.queries - held_back, k=candidates),
        Options(_SEARCH_CALLS, columns.bounds),
    )
    left = budget - classifier.queries
    checks = min(candidates, left // 2)
    values = first_flips(
        problem(budget=left - checks, k=checks), found, Options(_MEASURING_CALLS, columns.bounds)
    )
    # Arithmetic can leave a ray's end one last digit past its bound.
    return _report(classifier, columns, np.clip(values, *columns.bounds), k, max_order)


def _report(
    classifier: Classifier, columns: Columns, values: Floats, k: int, max_order: int | None
) -> Explanation:
    """Describe the points as the model sees them, rounded, and keep those that it confirms."""
    points = columns.frame(values)
    labels = classifier.labels(points) if len(points) else np.zeros(0, dtype=object)
    offsets = (columns.values_of(points) - columns.source) / columns.scale
    distances = np.linalg.norm(offsets, axis=1)
    clusters = np.sign(offsets).astype(np.int8)
    confirmed = np.flatnonzero(classifier.is_flip(labels))
    nearest_first = confirmed[np.argsort(distances[confirmed], kind="stable")]
    kept = nearest_first[first_occurrences(clusters[nearest_first])[:k]]

    over_all_columns = np.zeros((len(kept), columns.row.shape[1]), dtype=np.int8)
    over_all_columns[:, columns.row.columns.isin(columns.movable)] = clusters[kept]
    return Explanation(
        x=columns.row,
        label=classifier.label,
        ranking=Ranking(over_all_columns, distances[kept]),
        points=points.iloc[kept].reset_index(drop=True),
        labels=labels[kept].tolist(),
        fixed=columns.fixed,
        queries=classifier.queries,
        max_order=max_order,
    )
