"""Pick the cells or the table that a user has named."""

from collections.abc import Iterable
from typing import cast

import pandas as pd

from xaibench.core.errors import InputError, check_choice
from xaibench.results.blocks import APART, Block, ranked_by
from xaibench.scoring.intervals import SPACE
from xaibench.scoring.scores import SCORES

_SELECTABLE = ("method", *SPACE, "budget_per_dim", "seed", "suite", "access", "order")


def where(cells: pd.DataFrame, **fields: object) -> pd.DataFrame:
    """The cells with a value, or one of several, in each field. None stands for any."""
    for name, given in fields.items():
        check_choice("field", name, _SELECTABLE)
        if given is not None:
            several = isinstance(given, Iterable) and not isinstance(given, str)
            present, values = cells[name].unique().tolist(), []
            # One by one, so that a huge range is refused at its first value with no cell.
            for value in cast(Iterable[object], given) if several else [given]:
                check_choice(name, value, present)
                values.append(value)
            if not values:
                check_choice(name, values, present)
            cells = cells[cells[name].isin(values)]
    return cells


def worst_first(every: pd.DataFrame, chosen: pd.DataFrame, score: str | None) -> pd.DataFrame:
    """The chosen cells, each with the ``best`` of every method's score there, which breaks ties."""
    score = score or ranked_by(chosen)
    check_choice("score", score, SCORES)
    higher = SCORES[score].higher_is_better
    trial = [*APART, *SPACE, "budget_per_dim", "seed"]
    best = every.groupby(trial)[score].transform("max" if higher else "min")
    return chosen.assign(best=best).sort_values([score, "best"], ascending=[higher, not higher])


def only_block(found: list[Block]) -> Block:
    """The one block to plot. If there are several, the error says how to choose."""
    ways = {
        "suite": "suite= (--suite)",
        "model": "select(family=…) (--families)",
        "access": "select(access=…)",
        "budget_per_dim": "budget_per_dim= (--budget-per-dim)",
    }
    for field, way in ways.items():
        if len(values := sorted({block[field] for block in found})) > 1:
            raise InputError(f"A plot shows one table: choose one of {values} with {way}.")
    return found[0]
