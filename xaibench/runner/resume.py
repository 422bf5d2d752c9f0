"""Whether a stored run may be carried on, so that old and new results are never mixed."""

import itertools
import math
from pathlib import Path

from xaibench.core.errors import InputError
from xaibench.results.records import Manifest, Row, holds_rows, read_manifest
from xaibench.runner.journal import Journal
from xaibench.runner.local import Pool
from xaibench.runner.plan import Cell, Plan

_REPLAYED_CELLS = 50


def open_journal(folder: Path, plan: Plan, pool: Pool, *, on_dask: bool) -> Journal:
    """Start a journal, or carry on the one in a folder. Nothing is written if that is refused."""
    manifest = plan.manifest()
    if on_dask:
        # Its workers have libraries of their own, which are compared as they report them.
        for origin in (*manifest.methods.values(), *manifest.custom_families.values()):
            origin.files, origin.packages = {}, {}
    if not holds_rows(folder):
        journal = Journal(folder, plan, manifest)
        journal.begin()
        return journal

    stored = read_manifest(folder)
    _refuse(folder, _changed_settings(stored, manifest))
    changes, doubted = [], []
    for column, plugins, before, now in (
        ("method", plan.methods, stored.methods, manifest.methods),
        ("family", plan.families, stored.custom_families, manifest.custom_families),
    ):
        for name in filter(before.__contains__, now):
            known = before[name].model_copy(update={"files": {}, "packages": {}} if on_dask else {})
            if found := plugins[name].changes(known):
                changes.append(f"the code of {name} has changed ({', '.join(found)})")
            elif known.source_hash != now[name].source_hash:
                doubted.append((column, name))
            now[name].files |= before[name].files
            now[name].packages |= before[name].packages
    _refuse(folder, changes)

    journal = Journal(folder, plan, manifest)
    for column, name in doubted:
        if not _repeats(journal, pool, column, name):
            why = "a value that it uses is different, and so are its results"
            _refuse(folder, [f"the code of {name} has changed ({why})"])
    journal.begin()
    return journal


def _repeats(journal: Journal, pool: Pool, column: str, name: str) -> bool:
    """Run some stored cells again, to tell a live callable's new setting from its filled cache."""

    def replayable(row: Row) -> bool:
        return row.get(column) == name and row["status"] != "timeout"

    step = math.ceil(sum(map(replayable, journal.rows())) / _REPLAYED_CELLS) or 1
    sample = itertools.islice(filter(replayable, journal.rows()), 0, None, step)
    stored = {Cell.of(row): _result(row) for row in sample}
    return all(again.row and _result(again.row) == stored[again.cell] for again in pool([*stored]))


def _result(row: Row) -> dict[str, object]:
    return {field: value for field, value in row.items() if field not in ("seconds", "error")}


def _changed_settings(stored: Manifest, wanted: Manifest) -> list[str]:
    if stored.settings is None or wanted.settings is None:
        return ["it does not hold the settings of a single run"]
    if stored.models and wanted.models and stored.conflicts(wanted) == list(wanted.models):
        return ["the model, the data or max_order has changed"]
    before = {"xaibench": stored.xaibench} | stored.settings.model_dump()
    now = {"xaibench": wanted.xaibench} | wanted.settings.model_dump()
    return [
        f"{'seed' if name == 'seeds' else name} was {_shown(before[name])} and is now {_shown(new)}"
        for name, new in now.items()
        if _unordered(before[name]) != _unordered(new)
    ]


def _refuse(folder: Path, changes: list[str]) -> None:
    if changes:
        raise InputError(
            f"Cannot resume {folder}: {'; '.join(changes)}. Undo that, or choose another folder."
        )


def _unordered(value: object) -> object:
    return set(value) if isinstance(value, list) else value


def _shown(value: object) -> str:
    if not isinstance(value, list):
        return str(value)
    return ",".join(map(str, value if len(value) <= 12 else [*value[:2], "…", value[-1]]))
