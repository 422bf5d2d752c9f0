"""Group cells into tables in which every mean is fair."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from xaibench.core.errors import InputError, check_choice
from xaibench.results._intervals import SPACE, estimate, mean_score, paired_difference
from xaibench.results.records import REFERENCE

GROUPINGS = ("dim", "family", "budget", "order")
SCORES = ("loss", "precision", "regret")
OVERALL = "overall"
# Higher orders share one group.
HIGHEST_ORDER = 8


@dataclass(frozen=True)
class Block:
    """The cells of one suite and budget. No mean ever spans two blocks."""

    suite: str
    budget_per_dim: int
    cells: pd.DataFrame
    # The cells that count towards means. Merged and unfinished runs have others too.
    shared: pd.DataFrame

    @cached_property
    def methods(self) -> list[str]:
        return sorted(self.cells["method"].unique(), key=lambda name: name == REFERENCE)

    def groups(self, by: str) -> Iterator[tuple[int | str, pd.DataFrame]]:
        """The shared cells of each group, then all of them unless that is the only group."""
        if by == "budget":
            yield self.budget_per_dim, self.shared
            return
        keys = self.shared[by].clip(upper=HIGHEST_ORDER + 1) if by == "order" else self.shared[by]
        for key, cells in self.shared.groupby(keys, sort=by != "family"):
            label = str(key) if by == "family" else int(str(key))
            yield f"{label}+" if by == "order" and label == HIGHEST_ORDER + 1 else label, cells
        yield OVERALL, self.shared


def blocks(cells: pd.DataFrame, by: str) -> list[Block]:
    """Split cells by suite and budget, and find those that all of a table's methods have run.

    A table by budget spans a suite's budgets, so its cells must have been run at all of them.
    """
    check_choice("grouping", by, GROUPINGS)
    table = ["suite"] if by == "budget" else ["suite", "budget_per_dim"]
    series = cells.groupby(["budget_per_dim", "method"]).ngroup()
    wanted = series.groupby([cells[name] for name in table]).transform("nunique")
    shared = cells.groupby([*table, *SPACE, "seed"])["method"].transform("size") == wanted
    return [
        Block(str(suite), int(str(budget)), block, block[shared[block.index]])
        for (suite, budget), block in cells.groupby(["suite", "budget_per_dim"])
    ]


def intervals(cells: pd.DataFrame, by: str, score: str) -> pd.DataFrame:
    """A row for each block, method and group: the mean score, its interval and the failures."""
    check_choice("score", score, SCORES)
    records = []
    for block in blocks(cells, by):
        for label, group in block.groups(by):
            for method in block.methods:
                own = _of(group, method)
                mean, low, high = estimate(own, score, pooled=_is_pooled(by, label))
                records.append(
                    _identity(block)
                    | {"method": method, by: label, score: mean, "low": low, "high": high}
                    | {"cells": len(own), "failures": _failures(own)}
                )
    return pd.DataFrame(records)


def summary(cells: pd.DataFrame, by: str) -> pd.DataFrame:
    """A row for each suite, budget and method. By budget, one for each suite and method."""
    rows: dict[tuple[Any, ...], dict[int | str, float]] = {}
    for block in blocks(cells, by):
        groups = list(block.groups(by))
        for method in block.methods:
            row: dict[int | str, float] = {}
            own = _of(block.shared, method)
            mean, low, high = estimate(own)
            if by == "budget":
                budget = block.budget_per_dim
                row = rows.setdefault((block.suite, method), row)
                row |= {budget: mean, f"{budget} low": low, f"{budget} high": high}
            else:
                rows[block.suite, block.budget_per_dim, method] = row
                for label, group in groups[:-1]:
                    row[label] = mean_score(_of(group, method), "loss", pooled=by == "order")
                row |= {OVERALL: mean, "low": low, "high": high}
                row |= {name: mean_score(own, name) for name in ("precision", "regret")}
            everything = _of(block.cells, method)
            row["failures"] = row.get("failures", 0) + _failures(everything)
            row["left out"] = row.get("left out", 0) + len(everything) - len(own)

    levels = ["suite", "method"] if by == "budget" else ["suite", "budget_per_dim", "method"]
    table = pd.DataFrame(list(rows.values()), pd.MultiIndex.from_tuples(rows, names=levels))
    last = [OVERALL, "low", "high", "precision", "regret", "failures", "left out"]
    columns = sorted(table.columns, key=lambda name: last.index(name) if name in last else -1)
    return table[columns if table["left out"].any() else columns[:-1]]


def comparison(cells: pd.DataFrame, a: str, b: str, by: str, score: str) -> pd.DataFrame:
    """A row for each block and group: both means, and their paired difference."""
    check_choice("score", score, SCORES)
    for method in (a, b):
        check_choice("method", method, list(cells["method"].unique()))
    records = []
    for block in blocks(cells[cells["method"].isin([a, b])], by):
        if set(block.methods) != {a, b} or block.shared.empty:
            continue
        for label, group in block.groups(by):
            first, second, pooled = _of(group, a), _of(group, b), _is_pooled(by, label)
            difference = paired_difference(first, second, score, pooled=pooled)
            leader = a if (difference.mean > 0) == (score == "precision") else b
            records.append(
                _identity(block)
                | {by: label, "a": mean_score(first, score, pooled=pooled)}
                | {"b": mean_score(second, score, pooled=pooled)}
                | {"difference": difference.mean, "low": difference.low, "high": difference.high}
                | {"better": leader if difference.excludes_zero else "neither"}
                | {"cells": len(first), "a failures": _failures(first)}
                | {"b failures": _failures(second)}
            )
    if not records:
        raise InputError(f"{a} and {b} share no cell: run both on one suite, budget and seed.")
    return pd.DataFrame(records).set_index(["suite", "budget_per_dim", by])


def _identity(block: Block) -> dict[str, object]:
    return {"suite": block.suite, "budget_per_dim": block.budget_per_dim}


def _is_pooled(by: str, label: int | str) -> bool:
    return by == "order" and label != OVERALL


def _of(cells: pd.DataFrame, method: str) -> pd.DataFrame:
    return cells[cells["method"] == method]


def _failures(cells: pd.DataFrame) -> int:
    return int((cells["status"] != "ok").sum())
