"""Keep the package's copy of the leaderboard in step with a board."""

from collections.abc import Iterator
from pathlib import Path

from xaibench.board.answers import space_of
from xaibench.board.checked import Checked
from xaibench.board.entry import SEED, StatedRun
from xaibench.board.folder import Stored, entry_folders, read_entry
from xaibench.board.marks import Marks, read_marks
from xaibench.board.rescore import Rescorer
from xaibench.results.published import (
    FOLDER,
    Header,
    PublishedRun,
    read_published,
    write_published,
)
from xaibench.results.records import Row, score_fields
from xaibench.scoring.scores import SCORES, Score


def publish(board: Path, folder: Path = FOLDER) -> list[str]:
    """Write the entries that have changed and remove those that are gone. Returns their names."""
    folder.mkdir(exist_ok=True)
    marks, rescorer = read_marks(board), Rescorer()
    left = {old.header.entry["name"]: old for old in read_published(folder)}
    changed = []
    for stored in map(read_entry, entry_folders(board)):
        header, old = header_of(stored, marks), left.pop(stored.entry.name, None)
        if old is None or old.header != header:
            checked = rescorer.check(stored, marks)
            runs = [list(rows_of(stored, checked, run, rescorer)) for run in checked.current]
            write_published(folder, header, runs)
            changed.append(stored.entry.name)
    for gone in left.values():
        gone.path.unlink()
    return [*changed, *left]


def header_of(stored: Stored, marks: Marks) -> Header:
    """It changes with the entry's texts, code, answers and marks."""
    dates = {track: mark.date for track, mark in marks.of(stored).items()}
    runs = [
        PublishedRun(
            suite=run.suite,
            revision=run.revision,
            budget_per_dim=run.budget_per_dim,
            digest=stored.digests[run.track],
            verified=dates.get(run.track),
        )
        for run in stored.entry.runs
        if run.is_current
    ]
    return Header(entry=stored.entry.model_dump(), runs=runs)


def rows_of(stored: Stored, checked: Checked, run: StatedRun, rescorer: Rescorer) -> Iterator[Row]:
    """A run's rows, as ``xb.run`` would have stored them."""
    entry = stored.entry
    for answer, cell in zip(stored.answers_of(run), checked.cells[run.track], strict=True):
        space = rescorer.space(run.suite, space_of(answer))
        yield Row(
            method=entry.name,
            kind="reference" if entry.baseline else entry.kind,
            suite=run.suite,
            revision=run.revision,
            seed=SEED,
            budget_per_dim=run.budget_per_dim,
            budget=run.budget_per_dim * space.dim,
            access=space.access,
            exact=space.exact,
            max_order=space.max_order,
            order=int(cell["order"]),
            **score_fields(Score(*cell[list(SCORES)].item())),
            **answer,  # type: ignore[typeddict-item]
        )
