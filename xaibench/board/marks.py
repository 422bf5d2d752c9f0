"""``verified.json``: a mark for each run that passed a rerun. Only maintainers change it."""

import datetime
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from pydantic import Field

from xaibench.board.documents import FORMAT, Document, encode_document, parse_document, validate
from xaibench.board.entry import TrackKey
from xaibench.board.folder import Stored
from xaibench.results.records import write_whole

MARKS_FILE = "verified.json"


class Mark(Document):
    """When an entry passed a rerun, under which release, and on how many fresh instances."""

    name: str
    date: str
    xaibench: str
    fresh_instances: int


class RunMark(Mark):
    suite: str
    budget_per_dim: int


class Marks(Document):
    """Marks by the hash of what they vouch for, so that a change to it loses the mark.

    Attributes:
        entries: Marks of format 1, each for a whole entry. ``update_marks`` turns an entry's into
            marks for its runs.
    """

    format: int = FORMAT
    runs: dict[str, RunMark] = Field(default_factory=dict)
    entries: dict[str, Mark] = Field(default_factory=dict)

    def of(self, stored: Stored) -> dict[TrackKey, Mark]:
        """The mark of each of an entry's runs that has one."""
        whole = self.entries.get(stored.format_1_digest or "")
        found = {track: self.runs.get(digest, whole) for track, digest in stored.digests.items()}
        return {track: mark for track, mark in found.items() if mark}


def read_marks(board: Path) -> Marks:
    path = board / MARKS_FILE
    if not path.exists():
        return Marks()
    return validate(Marks, parse_document(path.read_bytes(), path), path)


def new_mark(name: str, fresh: int) -> Mark:
    today = datetime.datetime.now(datetime.UTC).date().isoformat()
    return Mark(name=name, date=today, xaibench=version("xaibench"), fresh_instances=fresh)


def update_marks(board: Path, stored: Stored, changes: Mapping[TrackKey, Mark | None]) -> None:
    """Give marks to some of an entry's runs, or withdraw them with None. Hold the board's lock.

    Its other runs keep their marks, and marks of runs that it no longer has are removed.
    """
    old = read_marks(board)
    runs = {digest: mark for digest, mark in old.runs.items() if mark.name != stored.entry.name}
    for (suite, budget), mark in {**old.of(stored), **changes}.items():
        if mark:
            fields = dict(mark) | {"suite": suite, "budget_per_dim": budget}
            runs[stored.digests[suite, budget]] = RunMark.model_validate(fields)
    entries = {
        digest: mark for digest, mark in old.entries.items() if digest != stored.format_1_digest
    }
    if (runs, entries) != (old.runs, old.entries):
        ordered = sorted(
            runs, key=lambda key: (runs[key].name, runs[key].suite, runs[key].budget_per_dim)
        )
        marks = Marks(runs={digest: runs[digest] for digest in ordered}, entries=entries)
        write_whole(board / MARKS_FILE, [encode_document(marks)])
