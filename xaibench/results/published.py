"""The leaderboard's entries as scored rows, which ship with the package.

``scripts/publish_entries.py`` writes a file for each entry. It holds JSON lines, compressed with
xz: a header, then a line for each of the header's runs, with its rows as columns.
"""

import json
import lzma
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from pydantic import BaseModel

from xaibench.core.errors import InputError, check_choice
from xaibench.results.records import Manifest, Origin, Row, write_whole
from xaibench.results.results import Results
from xaibench.spaces.suites import SUITES

FOLDER = Path(__file__).with_name("published_entries")
SUFFIX = ".jsonl.xz"


class PublishedRun(BaseModel):
    """``digest`` is the hash that a mark of the run has, and ``verified`` the mark's date."""

    suite: str
    revision: int
    budget_per_dim: int
    digest: str
    verified: str | None


class Header(BaseModel):
    """``entry`` is the content of ``entry.json``."""

    entry: dict[str, Any]
    runs: list[PublishedRun]


@dataclass(frozen=True)
class Published:
    """An entry's file. Its rows are read only when they are asked for."""

    path: Path
    header: Header

    def runs(self, suite: str) -> dict[int, PublishedRun]:
        """By budget, the runs that hold the suite's cells as the suite now stands."""
        whole = SUITES[suite].part_of or suite
        wanted = whole, SUITES[whole].revision
        return {r.budget_per_dim: r for r in self.header.runs if (r.suite, r.revision) == wanted}

    def rows(self, suite: str, budgets: Collection[int]) -> Iterator[Row]:
        wanted = [run for budget, run in self.runs(suite).items() if budget in budgets]
        for run in wanted:
            columns = json.loads(self._lines[self.header.runs.index(run)])
            for values in zip(*columns.values(), strict=True):
                row = cast(Row, dict(zip(columns, values, strict=True)))
                if row["instance"] in SUITES[suite].instances:
                    row["suite"], row["revision"] = suite, SUITES[suite].revision
                    yield row

    @cached_property
    def _lines(self) -> list[bytes]:
        return lzma.decompress(self.path.read_bytes()).splitlines()[1:]


def load_leaderboard(
    suite: str = "standard", budget_per_dim: int | Collection[int] | None = None
) -> Results:
    """The leaderboard's entries as results, with no clone and nothing to run.

    They are the entries that were published when this copy of xaibench was built.
    ``manifest.methods[name].published`` says whether one is verified or self-reported.

    Args:
        suite: A name that ``xaibench list`` shows.
        budget_per_dim: One budget or several. The default is the suite's headline budget.

    Example:
        >>> board = xb.load_leaderboard("soft")
        >>> board.manifest.methods["lime"].published
        'verified'
    """
    check_choice("suite", suite, SUITES)
    given = SUITES[suite].budget_per_dim if budget_per_dim is None else budget_per_dim
    budgets = given if isinstance(given, Collection) else [given]
    entries = read_published()
    known = sorted({budget for entry in entries for budget in entry.runs(suite)})
    if not len(budgets) or any(budget not in known for budget in budgets):
        raise InputError(
            f"The leaderboard has {suite} at budgets per dimension of {known}, not {given!r}."
        )
    origins = {}
    for entry in entries:
        if runs := [run for budget, run in entry.runs(suite).items() if budget in budgets]:
            method = entry.header.entry["method"]
            origins[entry.header.entry["name"]] = Origin(
                spec=method["spec"],
                source_hash=f"{method['spec']} {method['version']}",
                published="verified" if all(run.verified for run in runs) else "self-reported",
            )
    rows = (row for entry in entries for row in entry.rows(suite, budgets))
    return Results(rows, Manifest(methods=origins))


def read_published(folder: Path = FOLDER) -> list[Published]:
    entries = []
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with lzma.open(path) as file:
            entries.append(Published(path, Header.model_validate_json(file.readline())))
    return entries


def write_published(folder: Path, header: Header, runs: Iterable[Sequence[Row]]) -> None:
    """Write an entry's file. ``runs`` holds the rows of each of the header's runs."""
    lines = [header.model_dump_json()]
    for rows in runs:
        columns = {name: [row.get(name) for row in rows] for name in rows[0]}
        lines.append(json.dumps(columns, separators=(",", ":")))
    content = lzma.compress("\n".join(lines).encode() + b"\n")
    write_whole(folder / f"{header.entry['name']}{SUFFIX}", [content])
