"""Split cells into blocks, one for each table, so that every mean is fair."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.core.errors import InputError, check_choice
from xaibench.core.kinds import KINDS, Kind
from xaibench.results.groups import OVERALL, groups, whole
from xaibench.results.kinds import RowKind, shown_with
from xaibench.results.records import MODEL_SUITE, REFERENCE
from xaibench.results.standing import Standing
from xaibench.scoring.intervals import SPACE, Spaces
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

GROUPINGS = ("dim", "family", "budget", "order")
# No mean spans two values of any of these. ``model`` is empty but for a user's model.
APART = ["suite", "access", "model"]
# A family with one of these names is relabelled, or its column could not be told from theirs.
_TAKEN = {
    *APART,
    *SCORES,
    *(name.replace("_", " ") for name in SCORES),
    *("revision", "budget_per_dim", "method", "score", "rank", "caption"),
    *(OVERALL, "overall (95%)", "low", "high", "failures", "empty answers", "left out"),
}


class Column(NamedTuple):
    """One group of a block's shared cells. Its arrays have a column for each method."""

    label: int | str
    budget_per_dim: int
    spaces: Spaces
    fields: dict[str, Floats]
    ranked: Booleans

    @property
    def cells(self) -> Integers:
        counts: Integers = (~np.isnan(self.fields["failed"])).sum(axis=0)
        return counts

    @property
    def failures(self) -> Integers:
        counts: Integers = (self.fields["failed"] == 1).sum(axis=0)
        return counts

    def means(self, score: str) -> Floats:
        return self.spaces.means(self.fields[score])

    def estimate(self, score: str) -> Floats:
        return self.spaces.estimate(self.fields[score], score)

    def standing(self, score: str) -> Standing:
        return Standing(self.spaces, self.fields[score], score, self.ranked)


@dataclass(frozen=True)
class Block:
    """The cells of one table: of one suite and access, and of one budget unless it is by budget.

    Attributes:
        score: What the table shows.
        kind: The kind within which it ranks, if there is one.
    """

    cells: pd.DataFrame
    by: str
    score: str
    kind: Kind | None

    def __getitem__(self, field: str) -> Any:
        """The value of a field that all the cells share."""
        return self.cells[field].iloc[:1].tolist()[0]

    @cached_property
    def methods(self) -> list[str]:
        return sorted(self.cells["method"].unique(), key=lambda name: name == REFERENCE)

    @cached_property
    def kinds(self) -> dict[str, RowKind]:
        stated = self.cells.groupby("method")["kind"].first()
        return {method: stated[method] or None for method in self.methods}

    @cached_property
    def budgets(self) -> list[int]:
        return sorted(self.cells["budget_per_dim"].unique().tolist())

    @cached_property
    def shared(self) -> pd.DataFrame:
        """The cells that count towards means: those that each method has at each of its budgets."""
        wanted = self.cells.groupby(["budget_per_dim", "method"]).ngroups
        return self.cells[self.cells.groupby([*SPACE, "seed"])["dim"].transform("size") == wanted]

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Each method's ``failures``, and its ``empty answers`` and ``left out`` if any has."""
        cells = self.cells
        counted = {
            "failures": cells["failed"],
            "empty answers": cells["silent"],
            "left out": ~cells.index.isin(self.shared.index),
        }
        counts = pd.DataFrame(counted).groupby(cells["method"]).sum().loc[self.methods]
        return counts[[name for name in counts if name == "failures" or counts[name].any()]]

    @cached_property
    def columns(self) -> list[Column]:
        """A column for each budget; or for each group, and last for all the groups together."""
        trial = self.shared.groupby([*SPACE, "seed"], sort=False).ngroup().to_numpy()
        frame = self.shared.drop_duplicates([*SPACE, "seed"])[[*SPACE, "seed", "order"]]
        names = [*SCORES, "failed"]
        grid = np.full((len(self.budgets), len(frame), len(self.methods), len(names)), np.nan)
        grid[
            pd.Index(self.budgets).get_indexer(pd.Index(self.shared["budget_per_dim"])),
            trial,
            pd.Index(self.methods).get_indexer(pd.Index(self.shared["method"])),
        ] = self.shared[names].to_numpy(dtype=np.float64)
        ranked = np.array([kind != "reference" for kind in self.kinds.values()])

        def column(label: int | str, rung: int, rows: Integers, spaces: Spaces) -> Column:
            fields = {name: grid[rung, rows, :, at] for at, name in enumerate(names)}
            return Column(label, self.budgets[rung], spaces, fields, ranked)

        _, rows, spaces = whole(frame)
        if self.by == "budget":
            return [column(budget, rung, rows, spaces) for rung, budget in enumerate(self.budgets)]
        parts = groups(frame, self.by)
        labels = _free_labels([part.label for part in parts])
        columns = [column(label, 0, *part[1:]) for label, part in zip(labels, parts, strict=True)]
        return [*columns, column(OVERALL, 0, rows, spaces)]

    @cached_property
    def order(self) -> list[int]:
        """The places in ``methods``, best first by the last column, with the references last."""
        last = self.columns[-1]
        costs = last.means(self.score) * (-1 if SCORES[self.score].higher_is_better else 1)
        return cast(list[int], np.lexsort([costs.round(12), ~last.ranked]).tolist())


def blocks(
    cells: pd.DataFrame, by: str = "dim", score: str | None = None, kind: Kind | None = None
) -> list[Block]:
    """The blocks of some cells. Without a ``score``, each shows the one that ranks its suite."""
    check_choice("grouping", by, GROUPINGS)
    if score is not None:
        check_choice("score", score, SCORES)
    if kind is not None:
        cells = _of_kind(cells, kind)
    tables = cells.groupby(APART if by == "budget" else [*APART, "budget_per_dim"])
    return [Block(own, by, score or ranked_by(own), kind) for _, own in tables]


def ranked_by(cells: pd.DataFrame) -> str:
    """The score that ranks cells of one suite.

    Outside the suites it is regret if the key is sparse, since there the loss rewards silence.
    """
    if (suite := cells["suite"].iloc[0]) in SUITES:
        return SUITES[suite].ranked_by
    trained = [f for other in SUITES.values() if other.ranked_by != "loss" for f in other.families]
    sparse = (cells["max_order"] < cells["dim"]) | cells["family"].isin(trained)
    return "regret" if suite == MODEL_SUITE or sparse.any() else "loss"


def _of_kind(cells: pd.DataFrame, chosen: Kind) -> pd.DataFrame:
    """The methods of one kind, those that state none, and the references that bear on it."""
    check_choice("kind", chosen, KINDS)
    kinds = cells.groupby("method")["kind"].first().items()
    kept = [name for name, kind in kinds if not kind or shown_with(chosen, str(name), kind)]
    if not kept:
        raise InputError(f"No method here is of the kind {chosen}.")
    return cells[cells["method"].isin(kept)]


def _free_labels(labels: list[int | str]) -> Iterator[int | str]:
    for label in labels:
        free = label
        while free in _TAKEN or (free != label and free in labels):
            free = f"{free} (family)"
        yield free
