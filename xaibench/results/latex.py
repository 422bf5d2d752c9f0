"""A LaTeX table that fits a text width of 5.5 inches, and needs no package but booktabs.

The table takes the largest type in which it fits. If it is too wide even in the smallest, its
columns are split among several tabulars, one under the other.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, TypeAlias

from xaibench.results.escape import escape_latex

Emphasis: TypeAlias = Literal["textbf", "underline"]

# The page and the type are measured in points, and all else in multiples of the type size.
_TEXT_WIDTH = 5.5 * 72.27
_TYPE_SIZES = (9, 8, 7)
_PADDING = 0.3
_WIDEST_TEXT = 20
# No narrower than in Computer Modern at 7 points, which is wider than Times and Palatino.
_WIDTHS = (
    dict.fromkeys("0123456789–acegosvxyz", 0.57)
    | dict.fromkeys("bdhknpqu", 0.64)
    | dict.fromkeys(" -()frt", 0.45)
    | dict.fromkeys(".,ijl·", 0.33)
    | dict.fromkeys("MW", 1.16)
)
_OTHER_WIDTH, _BOLD = 0.95, 1.14


def latex_table(
    rows: list[list[str]],
    *,
    caption: str,
    label: str,
    emphasis: Mapping[tuple[int, int], Emphasis],
    rules: Collection[int],
) -> str:
    """Set rows of plain text, of which the first is the header, with a rule above some."""
    cells = [
        [_cell(text, emphasis.get((r, c))) for c, text in enumerate(row)]
        for r, row in enumerate(rows)
    ]
    widths = [
        max(_width(row[c], emphasis.get((r, c))) for r, row in enumerate(rows))
        for c in range(len(rows[0]))
    ]
    for size in _TYPE_SIZES:
        parts = list(_parts([min(width, _WIDEST_TEXT) for width in widths], _TEXT_WIDTH / size))
        if len(parts) == 1:
            break
    wrapped = f"p{{{_WIDEST_TEXT * size}pt}}"
    aligned = [wrapped if w > _WIDEST_TEXT else "r" if c else "l" for c, w in enumerate(widths)]
    tabulars = ["\n".join(_tabular(cells, part, aligned, rules)) for part in parts]
    return "\n".join(
        [
            r"\begin{table}  % needs \usepackage{booktabs}",
            r"\centering",
            rf"\caption{{{_breakable(caption)}}}",
            rf"\label{{tab:{'-'.join(re.findall('[a-z0-9]+', label.lower()))}}}",
            rf"\smallskip\fontsize{{{size}}}{{{size + 2}}}\selectfont",
            rf"\setlength{{\tabcolsep}}{{{_PADDING * size:.1f}pt}}",
            "\n\\par\\medskip\n".join(tabulars),
            r"\end{table}",
        ]
    )


def _cell(text: str, emphasis: Emphasis | None) -> str:
    """Emphasis is for the first word, which is the mean where an interval follows."""
    if _width(text, None) > _WIDEST_TEXT:
        return r"\raggedright " + _breakable(text)
    first, space, rest = map(escape_latex, text.partition(" "))
    return (rf"\{emphasis}{{{first}}}" if emphasis else first) + space + rest


def _breakable(text: str) -> str:
    """Escaped text, in which a line may end anywhere within a very long word."""
    words = (word if _width(word, None) > _WIDEST_TEXT else [word] for word in text.split())
    return " ".join(r"\hspace{0pt}".join(map(escape_latex, pieces)) for pieces in words)


def _width(text: str, emphasis: Emphasis | None) -> float:
    # What has no glyph is written as a code of up to nine characters.
    widths = [
        _WIDTHS.get(letter, _OTHER_WIDTH * (9 if "U+" in escape_latex(letter) else 1))
        for letter in text
    ]
    bold = widths[: len(text.partition(" ")[0])] if emphasis == "textbf" else []
    return sum(widths) + (_BOLD - 1) * sum(bold)


def _parts(widths: list[float], room: float) -> Iterator[list[int]]:
    """The columns of each tabular. All of them start with the first, which names the rows."""
    part = [0]
    for column in range(1, len(widths)):
        if sum(widths[c] + 2 * _PADDING for c in [*part, column]) > room + 2 * _PADDING:
            yield part
            part = [0]
        part.append(column)
    yield part


def _tabular(
    cells: list[list[str]], columns: list[int], aligned: list[str], rules: Collection[int]
) -> Iterator[str]:
    yield rf"\begin{{tabular}}{{@{{}}{''.join(aligned[c] for c in columns)}@{{}}}}"
    yield r"\toprule"
    for number, row in enumerate(cells):
        if number in rules:
            yield r"\midrule"
        texts = [row[column] for column in columns]
        # In a ragged cell, the usual ending would only break the line.
        ending = r" \tabularnewline" if texts[-1].startswith(r"\raggedright") else r" \\"
        yield " & ".join(texts) + ending
    yield r"\bottomrule"
    yield r"\end{tabular}"
