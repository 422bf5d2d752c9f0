"""Verify a board's entries, and keep its marks up to date."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from xaibench.board.checked import Checked
from xaibench.board.documents import Rejected
from xaibench.board.entry import StatedRun, Track
from xaibench.board.folder import Stored, changing, entry_folders, read_entry
from xaibench.board.marks import Mark, new_mark, read_marks, update_marks
from xaibench.board.rescore import Rescorer
from xaibench.core.errors import InputError, check_choice, check_integer
from xaibench.core.model import ACCESS
from xaibench.spaces.suites import SUITES

if TYPE_CHECKING:
    from xaibench.board.rerun import Rerunner

# How many instances of each family and dimension a rerun draws.
FRESH, MIN_FRESH, MAX_FRESH = 20, 5, 100


class Verdict(NamedTuple):
    name: str
    status: Literal["verified", "self-reported", "outdated", "rejected"]
    detail: str

    def __str__(self) -> str:
        # The status comes first, so that a folder's name cannot start a command in a CI log.
        name = self.name if self.name.isprintable() else ascii(self.name)
        return f"{self.status:<14} {name}: {self.detail}"


def verify(
    board: Path,
    names: Iterable[str] = (),
    *,
    suites: Collection[str] = (),
    budgets: Collection[int] = (),
    rerun: bool = False,
    skip_verified: bool = False,
    fresh: int = FRESH,
    jobs: int | None = None,
) -> Iterator[Verdict]:
    """Rescore the named entries, or all. Only with ``rerun`` is any of their code run.

    Args:
        suites, budgets: Rerun and report only the runs on these. An entry with none is passed over.
        skip_verified: Do not rerun the runs that already have a mark.
    """
    check_integer("--fresh", fresh, MIN_FRESH, MAX_FRESH)
    for suite in suites:
        check_choice("suite", suite, SUITES)

    def is_chosen(run: Track) -> bool:
        return run.suite in (suites or [run.suite]) and (
            run.budget_per_dim in (budgets or [run.budget_per_dim])
        )

    folders, marks, rescorer = entry_folders(board, names), read_marks(board), Rescorer()
    if rerun:
        # Imported here, so that plain verification does not even load what can run code.
        from xaibench.board.rerun import Rerunner

        rerunner = Rerunner(fresh, jobs)
    for folder in folders:
        try:
            stored = read_entry(folder)
            checked = rescorer.check(stored, marks)
            for run in _least_informed_first(filter(is_chosen, checked.current)) if rerun else ():
                if not (skip_verified and run.track in checked.verified):
                    mark = _rerun(rerunner, stored, checked, run, new_mark(folder.name, fresh))
                    checked = replace(checked, verified=checked.verified | {run.track: mark.date})
        except Rejected as rejection:
            yield Verdict(folder.name, "rejected", str(rejection))
            continue
        if runs := list(filter(is_chosen, checked.entry.runs)):
            yield _verdict(checked, runs)


def _least_informed_first(runs: Iterable[StatedRun]) -> list[StatedRun]:
    """Runs share their fresh instances, so none may come after one that could learn them better."""
    return sorted(
        runs, key=lambda r: (r.budget_per_dim, list(ACCESS).index(SUITES[r.suite].access))
    )


def _rerun(
    rerunner: "Rerunner", stored: Stored, checked: Checked, run: StatedRun, mark: Mark
) -> Mark:
    from xaibench.board.rerun import Disproved
    from xaibench.runner.failures import Stopped

    try:
        rerunner.check(stored, run, checked.cells[run.track])
    except Disproved:
        _record(stored, run, None)
        raise
    except (Rejected, Stopped):
        raise
    except InputError as error:
        cause = " ".join(str(error).split())
        raise Rejected(stored.folder, f"cannot be run here. {cause}") from None
    _record(stored, run, mark)
    return mark


def _record(stored: Stored, run: StatedRun, mark: Mark | None) -> None:
    board = stored.folder.parents[1]
    with changing(board):
        # Read again, as another process may have added a run, and a mark for it.
        now = read_entry(stored.folder)
        if now.digests.get(run.track) != stored.digests[run.track]:
            raise Rejected(stored.folder, "changed while it was being verified")
        update_marks(board, now, {run.track: mark})


def _verdict(checked: Checked, runs: list[StatedRun]) -> Verdict:
    current = [run.track for run in runs if run.track in checked.cells]
    verified = all(track in checked.verified for track in current)
    parts = []
    for run in runs:
        suite = SUITES[run.suite]
        if run.track in current:
            score = checked.cells[run.track][suite.ranked_by].mean()
            alone = " (verified)" if run.track in checked.verified and not verified else ""
            parts.append(f"{run.label} rescored, {suite.ranked_by} {score:.3f}{alone}")
        else:
            parts.append(f"{run.label} is outdated (revision {run.revision}, now {suite.revision})")
    name, detail = checked.entry.name, "; ".join(parts)
    if not current:
        return Verdict(name, "outdated", detail)
    return Verdict(name, "verified" if verified else "self-reported", detail)
