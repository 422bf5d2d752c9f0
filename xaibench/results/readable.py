"""Frames that print whole, above a caption that says what was run."""

import html
from typing import Any

import pandas as pd

from xaibench.results import captions
from xaibench.results.blocks import Block
from xaibench.results.numbers import decimal
from xaibench.scoring.scores import SCORES

_STYLE: dict[str, Any] = {
    "float_format": decimal,
    "formatters": {"rank": "{:.0f}".format},
    "na_rep": "-",
    "max_rows": 200,
}


class ReadableFrame(pd.DataFrame):
    """A plain frame would hide its middle columns."""

    def __repr__(self) -> str:
        return "\n".join([self.to_string(**_STYLE), *self.attrs.get("captions", [])])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, self.attrs.get("captions", [])))
        return f"{self.to_html(border=0, **_STYLE)}\n<p>{lines}</p>"


def captioned(table: pd.DataFrame, found: list[Block]) -> pd.DataFrame:
    """A table of some blocks' figures, with their score and their conditions."""
    scores = {block.score for block in found}
    name = f"{found[0].score} ({SCORES[found[0].score].direction})"
    readable = ReadableFrame(table.rename_axis(columns=name if len(scores) == 1 else None))
    readable.attrs["captions"] = [f"Run on: {captions.conditions(block)}." for block in found]
    return readable


def without_constant_levels(table: pd.DataFrame) -> pd.DataFrame:
    levels = range(table.index.nlevels - 1)
    return table.droplevel([n for n in levels if table.index.get_level_values(n).nunique() == 1])
