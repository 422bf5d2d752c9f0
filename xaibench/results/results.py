"""The results of one run, or of several merged."""

from __future__ import annotations

import gzip
import html
import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from xaibench.core.errors import InputError, check_choice
from xaibench.results import summary, tables
from xaibench.results.records import (
    REFERENCE,
    ROWS_FILE,
    Manifest,
    Row,
    encode_row,
    holds_rows,
    read_manifest,
    read_rows,
    write_manifest,
    write_whole,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELL = ("suite", "method", "family", "dim", "instance", "seed", "budget_per_dim")
_SCORED = np.dtype(
    [(name, object) for name in ("suite", "method", "family", "status")]
    + [(name, np.int64) for name in ("revision", "dim", "budget_per_dim", "order")]
    + [(name, np.uint64) for name in ("instance", "seed")]
    + [(name, np.float64) for name in summary.SCORES]
)


class Failure(NamedTuple):
    """One kind of failure of one method: how many cells had it, and the first of them."""

    cells: int
    first: Row

    def __str__(self) -> str:
        row = self.first
        return (
            f"{row['method']}: {row['status']} in {self.cells:,} cell{'s' * (self.cells > 1)}, "
            f"first on {row['family']}, d = {row['dim']}, instance {row['instance']}, "
            f"budget {row['budget']:,}\n{row.get('error', '')}"
        )


class _Readable(pd.DataFrame):
    """A frame that prints whole. pandas would hide the middle columns, which hold the result."""

    def __repr__(self) -> str:
        return self.to_string(float_format="{:.3f}".format, max_rows=200)


class Results:
    """Scored cells, from ``xb.run`` or ``xb.load_results``. Printing it shows the table.

    Attributes:
        manifest: The run's settings, and where its methods came from.
        failures: The first failure of each kind for each method, with a count.
    """

    def __init__(self, rows: Iterable[Row], manifest: Manifest) -> None:
        self.manifest = manifest
        failures: dict[tuple[str, str], Failure] = {}
        # Answers and tracebacks are most of a row and no table needs them, so they stay compressed.
        packed = io.BytesIO()

        def scores_of(row: Row) -> tuple[Any, ...]:
            archive.write(encode_row(row))
            if row["status"] != "ok":
                kind = row["method"], row.get("error", row["status"]).partition(":")[0]
                cells, first = failures.get(kind, (0, row))
                failures[kind] = Failure(cells + 1, first)
            values = map(row.get, _SCORED.names or ())
            return tuple(sys.intern(value) if isinstance(value, str) else value for value in values)

        with gzip.open(packed, "wb", compresslevel=1) as archive:
            self._scores = np.fromiter(map(scores_of, rows), _SCORED)
        self._packed = packed.getvalue()
        self.failures = list(failures.values())
        if not len(self):
            raise InputError("There are no results: no cell has finished.")

    def __len__(self) -> int:
        return len(self._scores)

    def rows(self) -> Iterator[Row]:
        """The lines of ``results.jsonl``, as dicts."""
        with gzip.open(io.BytesIO(self._packed)) as archive:
            yield from map(json.loads, archive)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each cell, with the fields of ``results.jsonl``."""
        return pd.DataFrame(list(self.rows()), columns=list(Row.__annotations__))

    @property
    def missing(self) -> int:
        """How many cells an unfinished run lacks. Merged runs have no plan to fall short of."""
        planned = self.manifest.planned
        return 0 if planned is None else planned - len(self)

    def summary(self, by: str = "dim") -> pd.DataFrame:
        """Mean loss for each method, by ``dim``, ``family``, ``budget`` or ``order``.

        ``low`` and ``high`` bound the 95% interval of the overall loss. Suites and budgets are
        never averaged together: where there are several, they become levels of the index.
        """
        table = _without_constant_levels(summary.summary(self._cells(), by))
        return _Readable(table.rename_axis(columns="loss (lower is better)"))

    def intervals(self, by: str = "dim", *, score: str = "loss") -> pd.DataFrame:
        """A row for each method and group, with its mean score and that mean's 95% interval."""
        return _Readable(summary.intervals(self._cells(), by, score))

    def compare(self, a: str, b: str, *, by: str = "dim", score: str = "loss") -> pd.DataFrame:
        """Method a's score minus b's, paired on the cells that both have run.

        ``better`` names a method where the difference's 95% interval excludes 0.
        """
        table = _without_constant_levels(summary.comparison(self._cells(), a, b, by, score))
        direction = "higher" if score == "precision" else "lower"
        return _Readable(table.rename_axis(columns=f"{score} ({direction} is better)"))

    def plot(
        self,
        ax: Axes | None = None,
        *,
        by: str = "dim",
        suite: str | None = None,
        budget_per_dim: int | None = None,
    ) -> Axes:
        """Draw loss against ``dim`` or ``budget``, with 95% intervals.

        One plot shows one suite, and by dimension one budget. If there are several, choose.
        """
        from xaibench.plots.losses import plot_losses

        check_choice("axis", by, ("dim", "budget"))
        cells = _one(self._cells(), "suite", suite)
        title = f"{cells['suite'].iloc[0]} suite"
        if by == "dim":
            cells = _one(cells, "budget_per_dim", budget_per_dim)
            title += f", {cells['budget_per_dim'].iloc[0]:,}·d queries"
        points = summary.intervals(cells, by, "loss").rename(columns={by: "x"})
        points = points[(points["x"] != summary.OVERALL) & (points["cells"] > 0)]
        if points.empty:
            raise InputError("These methods share no cell, so no fair plot can show them together.")
        x_label = "Dimension d" if by == "dim" else "Queries per dimension"
        return plot_losses(points, x_label=x_label, title=title, reference=REFERENCE, ax=ax)

    def table(self, by: str = "dim", *, format: str = "table") -> str:
        """The summary as ``table``, ``markdown``, ``latex``, ``html``, ``csv`` or ``json``."""
        return tables.render(self._cells(), by, format)

    def save(self, dir: str | os.PathLike[str]) -> None:
        """Write a folder that ``xb.load_results`` reads. One that holds results is refused."""
        folder = Path(dir).expanduser()
        if holds_rows(folder):
            raise InputError(f"{folder} already holds results: choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        write_manifest(folder, self.manifest)
        write_whole(folder / ROWS_FILE, map(encode_row, self.rows()))

    def __repr__(self) -> str:
        return "\n\n".join([self.table(), *self._remarks()])

    def _repr_html_(self) -> str:
        remarks = [f"<pre>{html.escape(remark)}</pre>" for remark in self._remarks()]
        return "\n".join([self.table(format="html"), *remarks])

    def _remarks(self) -> list[str]:
        unfinished = [f"This run is unfinished: it lacks {self.missing:,} cells."]
        return unfinished * (self.missing > 0) + list(map(str, self.failures))

    def _cells(self) -> pd.DataFrame:
        return pd.DataFrame(self._scores)


def load_results(*dirs: str | os.PathLike[str]) -> Results:
    """Read the folders of runs, finished or not, and merge them.

    A cell that is in several counts once. Runs are refused if they are of different revisions of a
    suite, give one name to different code, or disagree on a cell.
    """
    if not dirs:
        raise InputError("Give at least one folder of results.")
    paths = [Path(given).expanduser() for given in dirs]
    files = [path if path.is_file() else path / ROWS_FILE for path in paths]
    for file in files:
        if not file.is_file():
            raise InputError(f"There is no {file}: give a folder that a run wrote with --out.")
    manifest = read_manifest(files[0].parent)
    for file in files[1:]:
        other = read_manifest(file.parent)
        if names := manifest.conflicts(other):
            raise InputError(
                f"Cannot merge {file.parent}: there {names[0]} is different code under the same "
                "name. Run each version under its own name."
            )
        manifest = Manifest(
            methods=manifest.methods | other.methods,
            custom_families=manifest.custom_families | other.custom_families,
        )
    return Results(_distinct_rows(files), manifest)


def _distinct_rows(files: list[Path]) -> Iterator[Row]:
    revisions: dict[str, int] = {}
    outcomes: dict[tuple[object, ...], int] = {}
    for file in files:
        for _, row in read_rows(file):
            if (revision := revisions.setdefault(row["suite"], row["revision"])) != row["revision"]:
                raise InputError(
                    f"Cannot merge revisions {revision} and {row['revision']} of the suite "
                    f"{row['suite']}, as their scores are not comparable: load {file} apart."
                )
            cell = tuple(map(row.get, _CELL))
            outcome = hash((row["status"], row["loss"], *row["clusters"]))
            if cell not in outcomes:
                outcomes[cell] = outcome
                yield row
            elif outcomes[cell] != outcome:
                raise InputError(
                    f"{file} has a second, different result of {row['method']} on {row['family']}, "
                    f"d = {row['dim']}, instance {row['instance']}: load those runs apart."
                )


def _without_constant_levels(table: pd.DataFrame) -> pd.DataFrame:
    levels = range(table.index.nlevels - 1)
    return table.droplevel([n for n in levels if table.index.get_level_values(n).nunique() == 1])


def _one(cells: pd.DataFrame, column: str, chosen: object) -> pd.DataFrame:
    present = cells[column].unique().tolist()
    if chosen is None and len(present) > 1:
        raise InputError(f"Choose what to plot: pass {column}= one of {present}.")
    if chosen is None:
        return cells
    check_choice(column, chosen, present)
    return cells[cells[column] == chosen]
