"""The nearest changes to a row that make a user's own model change its label."""

import math
import numbers
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from xaibench.core.errors import InputError, check_integer
from xaibench.core.limits import MAX_DIM, MAX_VALUES, check_budget, check_seed
from xaibench.core.ranking import Ranking
from xaibench.explanation.bounds import Bounds
from xaibench.explanation.columns import Columns
from xaibench.explanation.result import Explanation
from xaibench.explanation.search import Request, Search
from xaibench.foreign.model import ForeignModel
from xaibench.foreign.table import Table

MAX_EXPLAINED_K = 1000
_ROWS_PER_FEATURE = 1000


def explain(
    model: Any,
    x: Any,
    data: Any,
    *,
    k: int = 8,
    max_order: int | None = None,
    frozen: Iterable[Hashable] = (),
    bounds: Bounds = "data",
    kinds: Mapping[Any, str] | None = None,
    category_cost: float = 1.0,
    target: Any = None,
    budget: int | None = None,
    seed: int = 0,
) -> Explanation:
    """Find the smallest changes to ``x`` that change the model's label for it.

    Args:
        model: A fitted classifier, pipeline or booster, a torch module, or a function from rows to
            labels or probabilities.
        x: The row to explain.
        data: Typical rows, as a data frame, an array or a sparse matrix. They give each column its
            name, kind, scale and range.
        k: The most answers to give.
        max_order: The most features that one answer may change.
        frozen: Columns that may not change.
        bounds: ``"data"`` for each column's range, or ``None``. A mapping from columns to
            ``(low, high)``, ``"only up"`` or ``"only down"`` keeps the range of the others.
        kinds: Overrules what the data suggest, with a mapping from columns to ``"continuous"``,
            ``"whole"``, ``"yes/no"`` or ``"category"``, and from tuples of them to ``"one-hot"``.
        category_cost: The distance of a change of category, in standard deviations.
        target: The class to reach. By default any other class counts.
        budget: The most rows to send to the model. By default it is 1,000 for each feature that
            may change, and as many more as it takes to rule out the rows of ``data``.
        seed: The seed of the search.

    Example:
        >>> data = np.array([[age, debt] for age in range(20, 70) for debt in range(10)])
        >>> found = xb.explain(lambda rows: rows[:, 0] - 5 * rows[:, 1] > 30, [40, 3], data)
        >>> found.points.to_numpy().tolist()[0]
        [41, 2]
    """
    k, seed = check_integer("k", k, 1, MAX_EXPLAINED_K), check_seed(seed)
    if max_order is not None:
        check_integer("max_order", max_order, 1, MAX_DIM)
    if not (isinstance(category_cost, numbers.Real) and 0 < category_cost < math.inf):
        raise InputError(f"category_cost must be a positive number, not {category_cost!r}.")
    table = Table(data, x)
    check_integer("The number of columns", table.frame.shape[1], 1, 4 * MAX_DIM)
    classifier = ForeignModel(model, table)
    columns = Columns(
        table,
        x,
        classifier.order,
        kinds=kinds,
        frozen=frozen,
        bounds=bounds,
        category_cost=float(category_cost),
    )
    grid = columns.grid
    dim = check_integer("The number of movable columns", grid.dim, 1, MAX_DIM)
    rows = min(_ROWS_PER_FEATURE * dim, MAX_VALUES // dim) if budget is None else budget
    rows = check_integer("The budget", check_budget(rows, dim), 10, MAX_VALUES)
    request = Request(k, min(max_order or dim, dim), target, rows, budget is None, seed)
    search = Search(classifier, columns, request)
    points, labels = search.run()
    return Explanation(
        x=columns.row,
        label=search.oracle.label,
        ranking=Ranking(columns.clusters(points), grid.distances(points)),
        points=columns.frame(points),
        labels=labels,
        features=columns.features,
        fixed=columns.fixed,
        queries=search.oracle.queries,
        max_order=max_order,
        category_cost=category_cost,
    )
