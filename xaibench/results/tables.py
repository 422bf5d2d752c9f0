"""A summary as text, Markdown, LaTeX, HTML, CSV or JSON."""

import html
import io
import json
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from xaibench.core.errors import check_choice
from xaibench.results.escape import escape_csv, escape_latex, escape_markdown
from xaibench.results.records import REFERENCE
from xaibench.results.summary import OVERALL, blocks, summary
from xaibench.scoring.intervals import SPACE

FORMATS = ("table", "markdown", "latex", "csv", "json")
_GROUP_NAMES = {
    "dim": "dimension",
    "family": "family",
    "budget": "queries per dimension",
    "order": "interaction order",
}
_TOTALS = (OVERALL, "low", "high", "precision", "regret", "failures", "left out")


class Table(NamedTuple):
    """A table for people to read. Its text is not yet escaped for any format."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]


def render(cells: pd.DataFrame, by: str, format: str) -> str:
    check_choice("format", format, [*FORMATS, "html"])
    if format == "csv":
        flat = _flat(cells, by).rename(columns=escape_csv)
        flat[["suite", "method"]] = flat[["suite", "method"]].map(escape_csv)
        return flat.to_csv(index=False, lineterminator="\n").rstrip()
    if format == "json":
        rows = _flat(cells, by).astype(object)
        records = rows.where(rows.notna(), None).to_dict("records")
        document = {"format": 1, "by": by, "note": "Lower loss is better.", "rows": records}
        return json.dumps(document, indent=2, allow_nan=False)
    return write_tables(_tables(cells, by), format)


def write_tables(tables: Iterable[Table], format: str) -> str:
    """Tables as ``table``, ``markdown``, ``latex`` or ``html``."""
    write = {"table": _text, "markdown": _markdown, "latex": _latex, "html": _html}[format]
    return "\n\n".join(map(write, tables))


def _flat(cells: pd.DataFrame, by: str) -> pd.DataFrame:
    flat = summary(cells, by).rename(columns=str).reset_index()
    flat.insert(1, "revision", flat["suite"].map(cells.groupby("suite")["revision"].first()))
    return flat


def _tables(cells: pd.DataFrame, by: str) -> Iterable[Table]:
    everything = summary(cells, by)
    for key in dict.fromkeys(row[:-1] for row in everything.index):
        part = everything[[row[:-1] == key for row in everything.index]]
        suite, *budget = key
        covered = pd.concat(
            block.shared
            for block in blocks(cells, by)
            if block.suite == suite and budget in ([], [block.budget_per_dim])
        )
        revision = cells.loc[cells["suite"] == suite, "revision"].iloc[0]
        spaces = len(covered.drop_duplicates(SPACE))
        facts = [f"suite {suite} (revision {revision})", *(f"{b:,}·d queries" for b in budget)]
        families = list(covered["family"].unique())
        of_what = families[0] if len(families) == 1 else f"{len(families)} families"
        title = f"Ranking loss by {_GROUP_NAMES[by]}, lower is better"
        columns = _columns(part, by)
        yield Table(
            f"{title}\n{', '.join(facts)}, {spaces:,} space{'s' * (spaces != 1)} of {of_what}",
            list(columns),
            [list(row) for row in zip(*columns.values(), strict=True)],
            _notes(part),
        )


def _columns(part: pd.DataFrame, by: str) -> dict[str, list[str]]:
    def each(write: Callable[..., str], *names: Any) -> list[str]:
        return [write(*values) for values in zip(*(part[name] for name in names), strict=True)]

    columns = {"method": list(part.index.get_level_values("method"))}
    groups = [name for name in part if name not in _TOTALS and part[name].notna().any()]
    if by == "budget":
        for budget in (name for name in groups if isinstance(name, int)):
            bounds = f"{budget} low", f"{budget} high"
            columns[f"{budget:,}·d"] = each(_number_with_interval, budget, *bounds)
    else:
        columns |= {str(name): each(_number, name) for name in groups}
        columns["overall (95%)"] = each(_number_with_interval, OVERALL, "low", "high")
        columns["precision"] = each(lambda value: _number(value, 2), "precision")
    for name in ("failures", "left out"):
        if name in part and part[name].any():
            columns[name] = each("{:,}".format, name)
    return columns


def _notes(part: pd.DataFrame) -> list[str]:
    notes = ["A failed cell counts as loss 1." if part["failures"].any() else "No cell failed."]
    if REFERENCE in part.index.get_level_values("method"):
        notes.insert(0, f"{REFERENCE} gives no answer: it marks having learned nothing.")
    if "left out" in part and part["left out"].any():
        notes.append("Means leave out the cells that not every method here has run.")
    return notes


def _number(value: float, digits: int = 3) -> str:
    return "-" if math.isnan(value) else f"{round(value, digits) + 0.0:.{digits}f}"


def _number_with_interval(mean: float, low: float, high: float) -> str:
    bounds = "" if math.isnan(low) else f" ({_number(low)}–{_number(high)})"
    return _number(mean) + bounds


def _text(table: Table) -> str:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for index, name in enumerate(table.header):
        grid.add_column(Text(name), justify="right" if index else "left")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    # A console as wide as the terminal would cut digits off.
    file = io.StringIO()
    Console(file=file, width=100_000, color_system=None, force_jupyter=False).print(grid)
    return f"{table.title}\n\n{file.getvalue()}\n{' '.join(table.notes)}"


def _markdown(table: Table) -> str:
    def line(texts: Sequence[str]) -> str:
        return "| " + " | ".join(map(escape_markdown, texts)) + " |"

    rule = line(["---"] + ["--:"] * (len(table.header) - 1))
    body = "\n".join([line(table.header), rule, *map(line, table.rows)])
    return f"{escape_markdown(_caption(table))}\n\n{body}\n\n{' '.join(table.notes)}"


def _latex(table: Table) -> str:
    def line(texts: Sequence[str]) -> str:
        return " & ".join(map(escape_latex, texts)).replace("–", "--") + r" \\"

    return "\n".join(
        [
            r"\begin{table}  % needs \usepackage{booktabs}",
            r"\centering",
            rf"\caption{{{escape_latex(' '.join([_caption(table), *table.notes]))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
            r"\toprule",
            line(table.header),
            r"\midrule",
            *map(line, table.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    )


def _html(table: Table) -> str:
    # The classes keep a notebook from setting a name with dollar signs as mathematics.
    grid = pd.DataFrame(table.rows, columns=table.header).to_html(
        index=False, border=0, classes="tex2jax_ignore mathjax_ignore"
    )
    return f"<p>{html.escape(_caption(table))}</p>\n{grid}\n<p>{' '.join(table.notes)}</p>"


def _caption(table: Table) -> str:
    return table.title.replace("\n", ": ") + "."
