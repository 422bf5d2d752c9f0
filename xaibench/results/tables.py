"""A table of text, written for a terminal, or as Markdown, LaTeX or HTML."""

import html
import io
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from xaibench.results.escape import escape_markdown
from xaibench.results.latex import Emphasis, latex_table

FORMATS = ("table", "markdown", "latex", "html", "csv", "json")


class Table(NamedTuple):
    """A table for people to read. Its text is not yet escaped for any format.

    Attributes:
        title: A heading, and after a line break what was run.
        label: Names the table in LaTeX. By default the heading does.
        emphasis: For LaTeX, the figures that stand out, by row and column.
        rule_before: For LaTeX, a row to set apart from those above it.
    """

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    label: str = ""
    emphasis: Mapping[tuple[int, int], Emphasis] = MappingProxyType({})
    rule_before: int = 0

    @property
    def caption(self) -> str:
        return self.title.replace("\n", ": ") + "."


def write_tables(tables: Iterable[Table], format: str) -> str:
    """Tables as ``table``, ``markdown``, ``latex`` or ``html``."""
    write = {"table": _text, "markdown": _markdown, "latex": _latex, "html": _html}[format]
    return "\n\n".join(map(write, tables))


def _text(table: Table) -> str:
    grid = RichTable(box=box.SIMPLE_HEAD, show_edge=False, padding=0)
    for index, name in enumerate(table.header):
        grid.add_column(Text(name), justify="right" if index else "left")
    for row in table.rows:
        grid.add_row(*map(Text, row))
    # A console as wide as the terminal would cut digits off.
    file = io.StringIO()
    Console(file=file, width=100_000, color_system=None, force_jupyter=False).print(grid)
    return "\n".join([table.title, "", file.getvalue(), *table.notes]).rstrip()


def _markdown(table: Table) -> str:
    def line(texts: Sequence[str]) -> str:
        return "| " + " | ".join(map(escape_markdown, texts)) + " |"

    rule = line(["---"] + ["--:"] * (len(table.header) - 1))
    body = "\n".join([line(table.header), rule, *map(line, table.rows)])
    notes = escape_markdown(" ".join(table.notes))
    return f"{escape_markdown(table.caption)}\n\n{body}\n\n{notes}".rstrip()


def _latex(table: Table) -> str:
    return latex_table(
        [table.header, *table.rows],
        caption=" ".join([table.caption, *table.notes]),
        label=table.label or table.title.partition("\n")[0],
        emphasis={(row + 1, column): how for (row, column), how in table.emphasis.items()},
        rules={1, table.rule_before + 1},
    )


def _html(table: Table) -> str:
    with pd.option_context("display.max_colwidth", None):
        grid = pd.DataFrame(table.rows, columns=table.header).to_html(index=False, border=0)
    caption, notes = html.escape(table.caption), "<br>".join(map(html.escape, table.notes))
    # The classes keep a notebook from setting a name with dollar signs as mathematics.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">\n<p>{caption}</p>\n{grid}\n'
        f"<p>{notes}</p>\n</div>"
    )
