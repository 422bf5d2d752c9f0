"""Verify a board's entries, and keep its marks up to date."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from xaibench.board.documents import Rejected
from xaibench.board.folder import entry_folders
from xaibench.board.marks import read_marks, record_pass, withdraw
from xaibench.board.rescore import Checked, Rescorer
from xaibench.core.errors import InputError, check_integer
from xaibench.spaces.suites import SUITES

# How many fresh instances a rerun draws for each family and dimension.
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
    rerun: bool = False,
    fresh: int = FRESH,
    jobs: int | None = None,
) -> Iterator[Verdict]:
    """Rescore the named entries, or all. Only with ``rerun`` is any of their code run."""
    check_integer("--fresh", fresh, MIN_FRESH, MAX_FRESH)
    folders, marked = entry_folders(board, names), set(read_marks(board))
    for folder, result in Rescorer().check_all(folders):
        if rerun and isinstance(result, Checked) and result.current:
            marked.add(result.digest)
            result = _rerun(board, result, fresh, jobs)
        if isinstance(result, Rejected):
            yield Verdict(folder.name, "rejected", str(result))
        elif not result.current:
            yield Verdict(folder.name, "outdated", _detail(result))
        else:
            status: Literal["verified", "self-reported"]
            status = "verified" if result.digest in marked else "self-reported"
            yield Verdict(folder.name, status, _detail(result))


def _rerun(board: Path, checked: Checked, fresh: int, jobs: int | None) -> Checked | Rejected:
    # Imported here, so that plain verification does not even load what can run code.
    from xaibench.board.rerun import rerun

    try:
        rerun(checked, fresh=fresh, jobs=jobs)
    except Rejected as rejection:
        withdraw(board, checked)
        return rejection
    except InputError as error:
        return Rejected(checked.folder, f"cannot be run here. {' '.join(str(error).split())}")
    record_pass(board, checked, fresh)
    return checked


def _detail(checked: Checked) -> str:
    parts = [f"{run.label} rescored, loss {run.scores.loss:.3f}" for run in checked.current]
    parts += [
        f"{run.label} is outdated (revision {run.revision}, now {SUITES[run.suite].revision})"
        for run in checked.outdated
    ]
    return "; ".join(parts)
