"""The results of one run, or of several merged."""

from __future__ import annotations

import gzip
import html
import io
import itertools
import json
import os
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from xaibench.core.errors import InputError, check_choice, check_integer
from xaibench.core.kinds import Kind
from xaibench.core.limits import MAX_CELLS
from xaibench.core.space import Space
from xaibench.core.wording import counted
from xaibench.results import captions, merging, report, summary
from xaibench.results.blocks import APART, Block, blocks, ranked_by
from xaibench.results.inspection import Inspection, SpaceMaker, rebuild_space
from xaibench.results.numbers import decimal
from xaibench.results.records import (
    MANIFEST_FILE,
    MODEL_SUITE,
    REFERENCE,
    ROWS_FILE,
    Manifest,
    Row,
    encode_row,
    holds_rows,
    read_manifest,
    scores_of,
    write_manifest,
    write_whole,
)
from xaibench.scoring.intervals import SPACE
from xaibench.scoring.scores import SCORES

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# The fields of a row that summaries need as they are.
_COPIED = (
    [(name, object) for name in ("suite", "method", "family", "status")]
    + [(name, np.int64) for name in ("revision", "dim", "budget_per_dim", "queries")]
    + [(name, np.int64) for name in ("order", "max_order")]
    + [(name, np.uint64) for name in ("instance", "seed")]
)
_DERIVED = [("kind", object), ("access", object), ("measured", bool), ("answered", bool)]
_CELL = np.dtype(_COPIED + [(name, np.float64) for name in SCORES] + _DERIVED)
_SELECTABLE = ("method", *SPACE, "budget_per_dim", "seed", "suite", "access", "order")
_FRAME_STYLE: dict[str, Any] = {
    "float_format": decimal,
    "formatters": {"rank": "{:.0f}".format},
    "na_rep": "-",
    "max_rows": 200,
}


class Failure(NamedTuple):
    """One kind of failure of one method: how many cells had it, and the first of them."""

    cells: int
    first: Row

    def __str__(self) -> str:
        row = self.first
        return (
            f"{row['method']}: {row['status']} in {counted(self.cells, 'cell')}, "
            f"first on {row['family']}, d = {row['dim']}, instance {row['instance']}, "
            f"budget {row['budget']:,}\n{row.get('error', '')}"
        )


class _Readable(pd.DataFrame):
    """A frame that prints whole, above its caption. pandas would hide the middle columns."""

    def __repr__(self) -> str:
        return "\n".join([self.to_string(**_FRAME_STYLE), *self.attrs.get("captions", [])])

    def _repr_html_(self) -> str:
        lines = "<br>".join(map(html.escape, self.attrs.get("captions", [])))
        return f"{self.to_html(border=0, **_FRAME_STYLE)}\n<p>{lines}</p>"


class Results:
    """Scored cells, from ``xb.run``, ``xb.load_results`` or ``xb.load_leaderboard``.

    A cell is one method on one space, with one budget and seed. Printing shows the table.

    Several methods take these arguments:

    - ``by`` groups the cells by ``dim``, ``family``, ``budget`` or ``order``.
    - ``score`` is ``loss``, ``precision``, ``regret`` or ``first_regret``. By default it is the
      one that ranks the suite.
    - ``kind`` keeps to ``attribution``, ``counterfactual`` or ``search`` methods.

    Args:
        rows: The cells, as ``rows()`` gives them.
        manifest: The run's settings, and where its methods came from.
        spaces: Rebuilds the space of a family, dimension and instance, for ``inspect``.

    Attributes:
        failures: The first failure of each kind for each method that was run, with a count.

    Example:
        >>> results = xb.run("random", dims=4, instances=2, jobs=0, progress=False)
        >>> len(results), results.failures
        (24, [])
    """

    def __init__(
        self, rows: Iterable[Row], manifest: Manifest, *, spaces: SpaceMaker | None = None
    ) -> None:
        self.manifest, self._spaces = manifest, spaces
        self._remarks: list[str] = []
        published = {name for name, origin in manifest.methods.items() if origin.published}
        failures: dict[tuple[str, str], Failure] = {}
        # Answers and tracebacks are most of a row and no table needs them, so they stay compressed.
        packed = io.BytesIO()

        def cell_of(row: Row) -> tuple[Any, ...]:
            archive.write(encode_row(row))
            if row["status"] != "ok" and row["method"] not in published:
                kind = row["method"], row.get("error", row["status"]).partition(":")[0]
                cells, first = failures.get(kind, (0, row))
                failures[kind] = Failure(cells + 1, first)
            values = [row.get(name) for name, _ in _COPIED]
            values += [*scores_of(row), row["kind"] or "", row["access"] or "unknown"]
            values += [row["exact"] is False, bool(row["clusters"])]
            return tuple(sys.intern(value) if isinstance(value, str) else value for value in values)

        with gzip.open(packed, "wb", compresslevel=1) as archive:
            self._compact = np.fromiter(map(cell_of, rows), _CELL)
        self._packed = packed.getvalue()
        self.failures = list(failures.values())
        if not len(self):
            raise InputError("There are no results: no cell has finished.")

    def __len__(self) -> int:
        return len(self._compact)

    def __getstate__(self) -> dict[str, Any]:
        # A live family or model may not pickle, and is no part of the results.
        return vars(self) | {"_spaces": None}

    def rows(self) -> Iterator[Row]:
        """The lines of ``results.jsonl``, as dicts.

        Example:
            >>> results = xb.run("random", dims=4, instances=1, jobs=0, progress=False)
            >>> next(results.rows())["status"]
            'ok'
        """
        return map(json.loads, self._lines())

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each cell, with the fields of ``results.jsonl``."""
        frame = pd.DataFrame(list(self.rows()), columns=list(Row.__annotations__))
        return frame.astype(dict.fromkeys(SCORES, float))

    @property
    def missing(self) -> int:
        """How many cells an unfinished run lacks. Merged runs have no plan to fall short of."""
        settings, planned = self.manifest.settings, self.manifest.planned
        if settings is None or planned is None:
            return 0
        return planned - int(self._cells["method"].isin(settings.methods).sum())

    def summary(
        self, by: str = "dim", *, score: str | None = None, kind: Kind | None = None
    ) -> pd.DataFrame:
        """Each method's mean score in each group, then overall, and then its other scores.

        ``low`` and ``high`` bound the 95% interval of the overall mean. Unlike cells are never
        averaged: several suites, budgets, levels of access or models become levels of the index.

        Args:
            by, score, kind: See ``Results``.

        Example:
            >>> results = xb.run("random", dims=4, instances=2, jobs=0, progress=False)
            >>> results.summary("family", score="regret")["overall"]["empty"].item()
            1.0
        """
        found = blocks(self._cells, by, score, kind)
        return _readable(_without_constant_levels(summary.summary(found)), found)

    def intervals(
        self, by: str = "dim", *, score: str | None = None, kind: Kind | None = None
    ) -> pd.DataFrame:
        """A row for each method and group, with its mean score and that mean's 95% interval.

        Args:
            by, score, kind: See ``Results``.

        Example:
            >>> results = xb.run("random", dims=4, instances=2, jobs=0, progress=False)
            >>> list(results.intervals())[2:7]
            ['method', 'dim', 'loss', 'low', 'high']
        """
        found = blocks(self._cells, by, score, kind)
        return _readable(summary.intervals(found), found)

    def compare(self, a: str, b: str, *, by: str = "dim", score: str | None = None) -> pd.DataFrame:
        """Method a's score minus b's, paired on the cells that both have run.

        ``better`` names a method where the difference's 95% interval excludes 0.

        Args:
            a, b: The methods' names.
            by, score: See ``Results``.

        Example:
            >>> results = xb.run("dfest", dims=4, instances=2, jobs=0, progress=False)
            >>> results.compare("dfest", "empty")["better"]["overall"]
            'dfest'
        """
        found = summary.paired_blocks(self._cells, a, b, by, score)
        return _readable(_without_constant_levels(summary.comparison(found, a, b)), found)

    def table(
        self,
        by: str = "dim",
        *,
        score: str | None = None,
        kind: Kind | None = None,
        compare: tuple[str, str] | None = None,
        format: str = "table",
    ) -> str:
        """The summary, best method first, with a caption that says what was run.

        Args:
            by, score, kind: See ``Results``.
            compare: Two methods, whose paired comparison to write instead.
            format: ``table``, ``markdown``, ``latex``, ``html``, ``csv`` or ``json``.

        Example:
            >>> results = xb.run("random", dims=4, instances=2, jobs=0, progress=False)
            >>> results.table("family", score="regret").splitlines()[0]
            'Regret by family, lower is better'
        """
        unfinished = f"This run is unfinished: it lacks {counted(self.missing, 'cell')}."
        remarks = [unfinished, *self._remarks] if self.missing > 0 else self._remarks
        if compare:
            found = summary.paired_blocks(self._cells, *compare, by, score)
            return report.write_comparison(found, *compare, self.manifest, format, remarks)
        found = blocks(self._cells, by, score, kind)
        return report.write_summary(found, self.manifest, format, remarks)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        by: str = "dim",
        score: str | None = None,
        kind: Kind | None = None,
        suite: str | None = None,
        budget_per_dim: int | None = None,
    ) -> Axes:
        """Draw each method's mean score in each group, with 95% intervals.

        Args:
            ax: The axes to draw on. By default a new figure is made.
            by, score, kind: See ``Results``.
            suite, budget_per_dim: Which table to draw, if there are several.

        Example:
            >>> results = xb.run("random", dims=[2, 4], instances=2, jobs=0, progress=False)
            >>> results.plot(by="family", score="regret").get_ylabel()
            'Regret (lower is better)'
        """
        from xaibench.results.plotting import plot_block

        cells = self._where(suite=suite, budget_per_dim=budget_per_dim)
        return plot_block(_only(blocks(cells, by, score, kind)), ax)

    def worst(self, method: str, n: int = 10, *, score: str | None = None) -> pd.DataFrame:
        """A method's worst cells, worst first, each beside the best that any method scored there.

        Args:
            method: The method's name.
            n: How many cells to list.
            score: See ``Results``.

        Example:
            >>> results = xb.run("random", dims=4, instances=2, jobs=0, progress=False)
            >>> list(results.worst("random", 3))[:4]
            ['method', 'family', 'dim', 'instance']
        """
        cells = self._worst_first(self._where(method=method), score)
        varied = [name for name in ("budget_per_dim", "seed", "suite") if cells[name].nunique() > 1]
        shown = ["method", *SPACE, *varied, *SCORES, "best", "order", "status"]
        first = cells[shown].head(check_integer("n", n, 1, MAX_CELLS))
        return _Readable(first.reset_index(drop=True))

    def inspect(
        self,
        method: str,
        family: str | None = None,
        dim: int | None = None,
        instance: int | None = None,
        *,
        budget_per_dim: int | None = None,
        seed: int | None = None,
        suite: str | None = None,
        score: str | None = None,
        space: Space | None = None,
    ) -> Inspection:
        """One cell's answer beside the truth, to print or to ``.plot()``.

        If several cells match, it is the worst of them, so a method's name alone is enough.

        Args:
            method, family, dim, instance, budget_per_dim, seed, suite: Which cell.
            score: What makes a cell the worst. See ``Results``.
            space: The cell's space. Stored results of your own family or model need it.

        Example:
            >>> results = xb.run("dfest", dims=4, instances=2, jobs=0, progress=False)
            >>> len(results.inspect("dfest", "plane", 4, 1).places)
            8
        """
        which = {"family": family, "dim": dim, "instance": instance, "seed": seed, "suite": suite}
        cells = self._where(method=method, budget_per_dim=budget_per_dim, **which)
        at = self._worst_first(cells, score).index[0]
        row: Row = json.loads(next(itertools.islice(self._lines(), at, None)))
        space = space or rebuild_space(row, self.manifest, self._spaces)
        return Inspection(row, space, self.manifest, worst_of=len(cells))

    def select(self, **fields: object) -> Results:
        """The cells with some values.

        Args:
            fields: A value, or several, for any of ``method``, ``family``, ``dim``, ``instance``,
                ``budget_per_dim``, ``seed``, ``suite``, ``access`` and ``order``.

        Example:
            >>> results = xb.run("random", dims=4, instances=2, jobs=0, progress=False)
            >>> len(results.select(method="random", family=["plane", "sphere"]))
            4
        """
        kept = self._cells.index.isin(self._where(**fields).index)
        rows = map(json.loads, itertools.compress(self._lines(), kept))
        manifest = self.manifest.model_copy(update={"settings": None})
        return Results(rows, manifest, spaces=self._spaces)

    def against(self, other: Results) -> Results:
        """These results, with the other methods' cells of the same spaces, budgets and seeds.

        A method of the same name is added only if it is different code, and is then renamed.

        Args:
            other: Results on a suite, such as ``xb.load_leaderboard()``.

        Example:
            >>> mine = xb.run("random", dims=4, instances=1, jobs=0, progress=False)
            >>> theirs = xb.run("dfest", dims=[2, 4], instances=1, jobs=0, progress=False)
            >>> len(mine), len(theirs), len(mine.against(theirs))
            (12, 24, 18)
        """
        own = self.manifest.methods
        rows, origins = merging.matching_rows(self.rows(), own, other.rows(), other.manifest)
        manifest = self.manifest.model_copy(update={"methods": own | origins})
        together = Results(itertools.chain(self.rows(), rows), manifest, spaces=self._spaces)
        if not rows:
            together._remarks.append(
                "No other method was added: none has cells of these spaces, budgets and seeds."
            )
        return together

    def save(self, dir: str | os.PathLike[str]) -> None:
        """Write a folder that ``xb.load_results`` reads.

        Args:
            dir: The folder. It is refused if it holds results, or a ``run.json`` of any kind.

        Example:
            >>> import tempfile
            >>> results = xb.run("random", dims=4, instances=1, jobs=0, progress=False)
            >>> with tempfile.TemporaryDirectory() as folder:
            ...     results.save(folder)
            ...     len(xb.load_results(folder))
            12
        """
        folder = Path(dir).expanduser()
        if holds_rows(folder) or (folder / MANIFEST_FILE).exists():
            held = "results" if holds_rows(folder) else f"a {MANIFEST_FILE}"
            raise InputError(f"{folder} already holds {held}: choose another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        write_whole(folder / ROWS_FILE, self._lines())
        write_manifest(folder, self.manifest)

    def __repr__(self) -> str:
        return "\n\n".join([self.table(), *map(str, self.failures)])

    def _repr_html_(self) -> str:
        failures = [f"<pre>{html.escape(str(failure))}</pre>" for failure in self.failures]
        return "\n".join([self.table(format="html"), *failures])

    def _lines(self) -> Iterator[bytes]:
        with gzip.open(io.BytesIO(self._packed)) as archive:
            yield from archive

    @cached_property
    def _cells(self) -> pd.DataFrame:
        """What summaries need of each row, in the order of the rows."""
        cells = pd.DataFrame(self._compact)
        # A cell that failed may not know its method's kind.
        stated = cells[cells["kind"] != ""].groupby("method")["kind"]
        kinds = stated.agg(lambda kinds: kinds.mode()[0]).to_dict() | {REFERENCE: "reference"}
        cells["kind"] = cells["method"].map(kinds).fillna("")
        cells["failed"] = cells["status"] != "ok"
        cells["silent"] = ~cells["failed"] & ~cells["answered"] & (cells["kind"] != "reference")
        # Runs of format 1 that did not record their access may each have had another.
        merged = self.manifest.settings is None
        alone = (cells["suite"] == MODEL_SUITE) | (merged & (cells["access"] == "unknown"))
        cells["model"] = cells["family"].where(alone, "")
        return cells

    def _where(self, **fields: object) -> pd.DataFrame:
        cells = self._cells
        for name, given in fields.items():
            check_choice("field", name, _SELECTABLE)
            if given is not None:
                several = isinstance(given, Iterable) and not isinstance(given, str)
                values = list(given) if several else [given]  # type: ignore[call-overload]
                present = cells[name].unique().tolist()
                for value in values or [values]:
                    check_choice(name, value, present)
                cells = cells[cells[name].isin(values)]
        return cells

    def _worst_first(self, cells: pd.DataFrame, score: str | None) -> pd.DataFrame:
        """Of equally bad cells, the first is the one on which another method did best."""
        score = score or ranked_by(cells)
        check_choice("score", score, SCORES)
        higher = SCORES[score].higher_is_better
        trial = [*APART, *SPACE, "budget_per_dim", "seed"]
        best = self._cells.groupby(trial)[score].transform("max" if higher else "min")
        return cells.assign(best=best).sort_values([score, "best"], ascending=[higher, not higher])


def load_results(*dirs: str | os.PathLike[str]) -> Results:
    """Read the folders of runs, finished or not, and merge them.

    A cell that is in several counts once. Runs are refused if they are of different revisions of a
    suite, give one name to different code, or disagree on a cell.

    Args:
        dirs: Folders that a run wrote with ``out``, or that ``Results.save`` wrote.

    Example:
        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     _ = xb.run("random", dims=4, instances=1, jobs=0, progress=False, out=folder)
        ...     len(xb.load_results(folder))
        12
    """
    if not dirs:
        raise InputError("Give at least one folder of results.")
    paths = [Path(given).expanduser() for given in dirs]
    paths = [path.parent if path.name == MANIFEST_FILE else path for path in paths]
    files = [path if path.is_file() else path / ROWS_FILE for path in paths]
    for file in files:
        if not file.is_file():
            raise InputError(f"There is no {file}: give a folder that a run wrote with --out.")
    manifests = {file: read_manifest(file.parent) for file in files}
    manifest = merging.merged_manifest(manifests)
    return Results(merging.distinct_rows(manifests), manifest)


def _readable(table: pd.DataFrame, found: list[Block]) -> pd.DataFrame:
    scores = {block.score for block in found}
    name = f"{found[0].score} ({SCORES[found[0].score].direction})"
    readable = _Readable(table.rename_axis(columns=name if len(scores) == 1 else None))
    readable.attrs["captions"] = [f"Run on: {captions.conditions(block)}." for block in found]
    return readable


def _without_constant_levels(table: pd.DataFrame) -> pd.DataFrame:
    levels = range(table.index.nlevels - 1)
    return table.droplevel([n for n in levels if table.index.get_level_values(n).nunique() == 1])


def _only(found: list[Block]) -> Block:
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
