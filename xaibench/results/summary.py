"""Blocks as frames of figures: summaries, intervals and paired comparisons."""

from typing import Any

import numpy as np
import pandas as pd

from xaibench.core.errors import InputError, check_choice
from xaibench.results.blocks import APART, Block, blocks
from xaibench.results.groups import OVERALL
from xaibench.scoring.intervals import excludes_zero
from xaibench.scoring.scores import SCORES

_LAST = [OVERALL, "low", "high", "rank", *SCORES, "failures", "empty answers", "left out"]


def summary(found: list[Block]) -> pd.DataFrame:
    """A row for each block and method."""
    parts = [_summary(block) for block in found]
    levels = [*_levels(found), *(["budget_per_dim"] if found[0].by != "budget" else [])]
    keys = [tuple(block[level] for level in levels) for block in found]
    table = pd.concat(parts, keys=keys, names=[*levels, "method"])
    for count in table.columns.intersection(["empty answers", "left out"]):
        table[count] = table[count].fillna(0).astype(int)
    if len({block.score for block in found}) > 1:
        table.insert(0, "score", [block.score for block in found for _ in block.methods])
    return table[sorted(table, key=lambda name: _LAST.index(name) if name in _LAST else -1)]


def _summary(block: Block) -> pd.DataFrame:
    figures: dict[int | str, Any] = {}
    if block.by == "budget":
        for column in block.columns:
            labels = column.label, f"{column.label} low", f"{column.label} high"
            figures |= zip(labels, column.estimate(block.score), strict=True)
    else:
        *parts, overall = block.columns
        figures |= {part.label: part.means(block.score) for part in parts}
        figures |= zip((OVERALL, "low", "high"), overall.estimate(block.score), strict=True)
        standing = overall.standing(block.score)
        figures["rank"] = np.full(len(block.methods), np.nan)
        figures["rank"][standing.order] = standing.ranks
        figures |= {name: overall.means(name) for name in SCORES if name != block.score}
    return pd.DataFrame(figures, block.counts.index).join(block.counts)


def intervals(found: list[Block]) -> pd.DataFrame:
    """A row for each block, group and method: the mean score, its interval and the failures."""
    levels, records = _levels(found), []
    for block in found:
        identity = {level: block[level] for level in levels}
        for column in block.columns:
            figures = *column.estimate(block.score), column.cells, column.failures
            records += [
                identity
                | {"budget_per_dim": column.budget_per_dim, "method": method}
                | {block.by: column.label, block.score: mean, "low": low, "high": high}
                | {"cells": cells, "failures": failures}
                for method, mean, low, high, cells, failures in zip(
                    block.methods, *figures, strict=True
                )
            ]
    return pd.DataFrame(records)


def paired_blocks(cells: pd.DataFrame, a: str, b: str, by: str, score: str | None) -> list[Block]:
    """The blocks of the cells that two methods share."""
    for method in (a, b):
        check_choice("method", method, list(cells["method"].unique()))
    found = [
        block
        for block in blocks(cells[cells["method"].isin([a, b])], by, score)
        if set(block.methods) == {a, b} and any(column.cells.all() for column in block.columns)
    ]
    if not found:
        raise InputError(f"{a} and {b} share no cell: run both on one suite, budget and seed.")
    return found


def comparison(found: list[Block], a: str, b: str) -> pd.DataFrame:
    """A row for each of ``paired_blocks`` and each group: both means, and their difference."""
    levels, records = _levels(found), []
    for block in found:
        pair = [block.methods.index(a), block.methods.index(b)]
        for column in (column for column in block.columns if column.cells.all()):
            values = column.fields[block.score][:, pair]
            difference, low, high = column.spaces.estimate(values[:, :1] - values[:, 1:])[:, 0]
            leader = a if (difference > 0) == SCORES[block.score].higher_is_better else b
            records.append(
                {level: block[level] for level in levels}
                | {"budget_per_dim": column.budget_per_dim, block.by: column.label}
                | {"score": block.score}
                | dict(zip("ab", column.spaces.means(values), strict=True))
                | {"difference": difference, "low": low, "high": high}
                | {"better": leader if excludes_zero(low, high) else "neither"}
                | {"cells": len(values)}
                | dict(zip(("a failures", "b failures"), column.failures[pair], strict=True))
            )
    table = pd.DataFrame(records).set_index([*levels, "budget_per_dim", found[0].by])
    return table if table["score"].nunique() > 1 else table.drop(columns="score")


def _levels(found: list[Block]) -> list[str]:
    """The suite, and whatever else it takes to tell these blocks apart."""
    suites = {block["suite"] for block in found}
    return [
        level
        for level in APART
        if level == "suite" or len({(b["suite"], b[level]) for b in found}) > len(suites)
    ]
