"""Summaries and comparisons in every format, each with a caption that says what was run."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from xaibench.core.errors import check_choice
from xaibench.results import captions, summary
from xaibench.results.blocks import APART, Block, Column
from xaibench.results.escape import escape_csv
from xaibench.results.latex import Emphasis
from xaibench.results.numbers import decimal
from xaibench.results.records import Manifest
from xaibench.results.tables import FORMATS, Table, write_tables
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

# With more columns of means than this, a paper has no room for a further score.
_ROOMY = 8


def write_summary(
    found: list[Block], manifest: Manifest, format: str, remarks: Sequence[str]
) -> str:
    """A table for each block. ``remarks`` join the notes of each."""
    check_choice("format", format, FORMATS)
    notes = [[*captions.notes(block, manifest), *remarks] for block in found]
    if format in ("csv", "json"):
        owners = [at for at, block in enumerate(found) for _ in block.methods]
        return _write_data(summary.summary(found), found, notes, owners, format)
    tables = [_table(*pair, paper=format == "latex") for pair in zip(found, notes, strict=True)]
    return write_tables(tables, format)


def write_comparison(
    found: list[Block], a: str, b: str, manifest: Manifest, format: str, remarks: Sequence[str]
) -> str:
    """A table of a's score minus b's for each block."""
    check_choice("format", format, FORMATS)
    meaning = f"The difference is {a} minus {b}, paired on the cells that both have run."
    notes = [[meaning, *captions.notes(block, manifest), *remarks] for block in found]
    parts = [summary.comparison([block], a, b) for block in found]
    if format in ("csv", "json"):
        owners = [at for at, part in enumerate(parts) for _ in range(len(part))]
        return _write_data(summary.comparison(found, a, b), found, notes, owners, format)
    tables = []
    for block, part, own_notes in zip(found, parts, notes, strict=True):
        header = [captions.GROUP_NAMES[block.by], a, b, "difference (95%)", "better", "cells"]
        rows = [
            [
                str(label),
                decimal(line["a"]),
                decimal(line["b"]),
                _with_interval(line["difference"], line["low"], line["high"], " to "),
                line["better"],
                f"{line['cells']:,}",
            ]
            for label, line in zip(
                part.index.get_level_values(-1), part.to_dict("records"), strict=True
            )
        ]
        tables.append(Table(_title(block), header, rows, own_notes, f"{_label(block)} {a} {b}"))
    return write_tables(tables, format)


def _write_data(
    frame: pd.DataFrame, found: list[Block], notes: list[list[str]], owners: list[int], format: str
) -> str:
    """CSV or JSON. Each row repeats the caption of its block, whose place ``owners`` gives."""

    def of_each_row(fact: Callable[[int], object]) -> list[Any]:
        facts = list(map(fact, range(len(found))))
        return [facts[owner] for owner in owners]

    flat = frame.rename(columns=str).reset_index()
    flat.insert(1, "revision", of_each_row(lambda at: found[at]["revision"]))
    flat["score"] = of_each_row(lambda at: found[at].score)
    flat["access"] = of_each_row(lambda at: found[at]["access"])
    flat["caption"] = of_each_row(
        lambda at: " ".join([_title(found[at]).replace("\n", ": ") + ".", *notes[at]])
    )
    if format == "csv":
        safe = flat.map(lambda value: escape_csv(value) if isinstance(value, str) else value)
        return safe.rename(columns=escape_csv).to_csv(index=False, lineterminator="\n").rstrip()
    directions = {
        f"{SCORES[block.score].direction.split()[0].capitalize()} {block.score} is better.": None
        for block in found
    }
    rows = flat.astype(object).where(flat.notna(), None).to_dict("records")
    document = {"format": 1, "by": found[0].by, "note": " ".join(directions), "rows": rows}
    return json.dumps(document, indent=2, allow_nan=False)


def _table(block: Block, notes: list[str], *, paper: bool) -> Table:
    """A paper has room for at most one further score, and marks the best in place of ranks."""
    score, last = block.score, block.columns[-1]
    texts: dict[str, Sequence[str]] = {"method": block.methods}
    for column in block.columns:
        if block.by == "budget" or column is last:
            name = f"{column.label:,}·d" if block.by == "budget" else "overall (95%)"
            texts[name] = list(map(_with_interval, *column.estimate(score)))
        else:
            texts[str(column.label)] = list(map(decimal, column.means(score)))
    contest = last.ranked.sum() > 1
    if block.by != "budget":
        if contest and not paper:
            texts["rank"], explanation = _ranks(last, score)
            notes = [*explanation, *notes]
        others = [name for name in SCORES if name != score]
        if paper:
            further = "regret" if score == "loss" else "loss"
            others = [further] if len(block.columns) <= _ROOMY else []
        for name in others:
            texts[name.replace("_", " ")] = list(map(decimal, last.means(name)))
    for name in ("failures", "left out"):
        if name in block.counts and block.counts[name].any():
            texts[name] = [f"{count:,}" for count in block.counts[name]]

    rows = [[column[at] for column in texts.values()] for at in block.order]
    emphasis = _emphasis(block) if paper and contest else {}
    if emphasis:
        legend = "Bold is best; underlined is not significantly worse (paired, at 95%)."
        notes = [legend, *notes]
    ranked = int(last.ranked.sum())
    return Table(_title(block), list(texts), rows, notes, _label(block), emphasis, ranked)


def _ranks(column: Column, score: str) -> tuple[list[str], list[str]]:
    """Each method's rank, and the note that explains a mark on any of them."""
    standing, ranks = column.standing(score), [""] * len(column.ranked)
    for at, rank in zip(standing.order, standing.ranks, strict=True):
        ranks[at] = f"~{rank}" if at in standing.close else str(rank)
    note = "A rank with ~ is not significantly ahead of the next (paired, at 95%)."
    return ranks, [note] if len(standing.close) else []


def _emphasis(block: Block) -> dict[tuple[int, int], Emphasis]:
    marks: dict[tuple[int, int], Emphasis] = {}
    for place, column in enumerate(block.columns, 1):
        standing = column.standing(block.score)
        best = standing.order[standing.ranks == 1]
        for at in standing.level:
            marks[block.order.index(at), place] = "textbf" if at in best else "underline"
    return marks


def _with_interval(mean: Any, low: Any, high: Any, dash: str = "–") -> str:
    return decimal(mean) + ("" if np.isnan(low) else f" ({decimal(low)}{dash}{decimal(high)})")


def _title(block: Block) -> str:
    return f"{captions.heading(block)}\n{captions.conditions(block)}"


def _label(block: Block) -> str:
    """Differs between any two tables that a paper might hold."""
    apart = [block[name] for name in (["suite"] if block["suite"] in SUITES else APART)]
    budget = [] if block.by == "budget" else block.budgets
    return " ".join(map(str, [*apart, *budget, block.kind or "", block.score, "by", block.by]))
