"""Plan a run on rows of a user's own model."""

import itertools
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from xaibench.core.errors import InputError
from xaibench.core.space import Space
from xaibench.results import records
from xaibench.runner.plan import Cell, Numbers, Plan, choose_instances, plan_on
from xaibench.runner.plugins import MAX_NAME, Given, Plugin
from xaibench.runner.worker import Outcome

if TYPE_CHECKING:
    from xaibench.spaces.own import OwnModel

DEFAULT_BUDGET_PER_DIM = 100
DEFAULT_MAX_ORDER = 3
# Unless rows are named, a run takes the first few that have a flip, from among the first many.
DEFAULT_ROWS, MOST_ROWS_TRIED = 20, 400


def plan_on_model(
    methods: Given,
    model: Any,
    data: Any,
    *,
    max_order: int | None,
    instances: Numbers | None,
    budget_per_dim: Numbers | None,
    seed: Numbers,
    timeout: float,
) -> Plan:
    """A plan on every row that may be tried. ``choose_rows`` must then narrow it."""
    from xaibench.spaces.own import OwnModel  # No other run needs its libraries.

    if model is None or data is None:
        raise InputError("Give model= and data= together: the rows of data are those to explain.")
    rows = choose_instances(instances, range(MOST_ROWS_TRIED))
    own = OwnModel(model, data, DEFAULT_MAX_ORDER if max_order is None else max_order, places=rows)
    if instances is None:
        rows = rows[: len(own)]
    elif rows[-1] >= len(own):
        raise InputError(
            f"instances picks rows of data by their place, from 0 to {len(own) - 1:,}, so it "
            f"cannot reach {rows[-1]:,}."
        )
    name = getattr(model, "__name__", type(model).__name__).strip("<>")[:MAX_NAME]
    origin = records.Origin(spec=None, source_hash=own.fingerprint)
    family = Plugin(name, origin, lambda: partial(_space, own))
    plan = plan_on(
        methods,
        [family],
        suite=records.MODEL_SUITE,
        revision=1,
        access=own.access,
        dims=[own.dim],
        instances=rows,
        budget_per_dim=DEFAULT_BUDGET_PER_DIM if budget_per_dim is None else budget_per_dim,
        seed=seed,
        timeout=timeout,
    )
    plan.check_access(own.access, "this model")
    facts = records.ModelFacts(
        measured_because=own.why_measured,
        features=list(map(str, own.features)),
        fixed_columns=list(map(str, own.fixed)),
        with_gaps=sorted(own.rows_with_gaps.intersection(rows)),
    )
    libraries = tuple(name for name in (OwnModel.__module__, "sklearn") if name in sys.modules)
    return replace(plan, models={name: facts}, libraries=libraries)


def choose_rows(
    plan: Plan, pool: Callable[[Sequence[Cell]], Iterable[Outcome]], wanted: int | None
) -> Plan:
    """Leave out the rows around which nothing flips. With ``wanted``, stop once so many remain."""
    ((name, facts),) = plan.models.items()
    untried = plan.spaces()
    has_flip: dict[int, bool] = {}
    while spaces := list(itertools.islice(untried, wanted and wanted - sum(has_flip.values()))):
        for outcome in pool(list(map(plan.reference_cell, spaces))):
            has_flip[outcome.cell.instance] = outcome.row is not None
    if not any(has_flip.values()):
        raise InputError(
            f"No row can be scored: {len(has_flip):,} have no flip within reach, and "
            f"{len(facts.with_gaps):,} lack a value. Pick rows nearer to the decision boundary "
            "with instances=, or raise max_order."
        )
    rows = [row for row in plan.settings.instances if not wanted or row <= max(has_flip)]
    left_out = {
        "no_flip": sorted(row for row, flips in has_flip.items() if not flips),
        "with_gaps": [row for row in facts.with_gaps if row <= rows[-1]],
    }
    settings = plan.settings.model_copy(update={"instances": rows})
    return replace(plan, settings=settings, models={name: facts.model_copy(update=left_out)})


def _space(own: "OwnModel", dim: int, row: int) -> Space:
    return own.space(row)
