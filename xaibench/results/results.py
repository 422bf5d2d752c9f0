"""The results of one run, or of several merged."""

from __future__ import annotations

import html
import itertools
import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from xaibench.core.errors import InputError, check_integer
from xaibench.core.kinds import Kind
from xaibench.core.limits import MAX_CELLS
from xaibench.core.space import Space
from xaibench.core.wording import counted
from xaibench.results import merging, report, summary
from xaibench.results.blocks import blocks
from xaibench.results.inspection import Inspection, SpaceMaker, rebuild_space
from xaibench.results.packed import PackedRows
from xaibench.results.readable import ReadableFrame, captioned, without_constant_levels
from xaibench.results.records import (
    MANIFEST_FILE,
    ROWS_FILE,
    Manifest,
    Row,
    holds_rows,
    write_manifest,
    write_whole,
)
from xaibench.results.selection import only_block, where, worst_first
from xaibench.scoring.intervals import SPACE
from xaibench.scoring.scores import SCORES

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
        self._packed = PackedRows(rows, manifest)
        self.failures = self._packed.failures
        if not len(self):
            raise InputError("There are no results: no cell has finished.")

    def __len__(self) -> int:
        return len(self._packed)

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
        return map(json.loads, self._packed.lines())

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
        return planned - int(self._packed.cells["method"].isin(settings.methods).sum())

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
        found = blocks(self._packed.cells, by, score, kind)
        return captioned(without_constant_levels(summary.summary(found)), found)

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
        found = blocks(self._packed.cells, by, score, kind)
        return captioned(summary.intervals(found), found)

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
        found = summary.paired_blocks(self._packed.cells, a, b, by, score)
        return captioned(without_constant_levels(summary.comparison(found, a, b)), found)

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
            found = summary.paired_blocks(self._packed.cells, *compare, by, score)
            return report.write_comparison(found, *compare, self.manifest, format, remarks)
        found = blocks(self._packed.cells, by, score, kind)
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

        cells = where(self._packed.cells, suite=suite, budget_per_dim=budget_per_dim)
        return plot_block(only_block(blocks(cells, by, score, kind)), ax)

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
        cells = worst_first(self._packed.cells, where(self._packed.cells, method=method), score)
        varied = [name for name in ("budget_per_dim", "seed", "suite") if cells[name].nunique() > 1]
        shown = ["method", *SPACE, *varied, *SCORES, "best", "order", "status"]
        first = cells[shown].head(check_integer("n", n, 1, MAX_CELLS))
        return ReadableFrame(first.reset_index(drop=True))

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
        cells = where(self._packed.cells, method=method, budget_per_dim=budget_per_dim, **which)
        at = worst_first(self._packed.cells, cells, score).index[0]
        row: Row = json.loads(next(itertools.islice(self._packed.lines(), at, None)))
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
        kept = self._packed.cells.index.isin(where(self._packed.cells, **fields).index)
        rows = map(json.loads, itertools.compress(self._packed.lines(), kept))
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
        write_whole(folder / ROWS_FILE, self._packed.lines())
        write_manifest(folder, self.manifest)

    def __repr__(self) -> str:
        return "\n\n".join([self.table(), *map(str, self.failures)])

    def _repr_html_(self) -> str:
        failures = [f"<pre>{html.escape(str(failure))}</pre>" for failure in self.failures]
        return "\n".join([self.table(format="html"), *failures])
