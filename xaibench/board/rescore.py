"""Check entries against the truth, rebuilt here. Nothing here runs an entry's code."""

from pathlib import Path

import numpy as np

from xaibench.board.answers import (
    Answer,
    SpaceKey,
    decode_answers,
    describe_space,
    space_of,
)
from xaibench.board.checked import CELL, Cells, Checked
from xaibench.board.documents import Rejected
from xaibench.board.entry import TIMEOUT, StatedRun, TrackKey
from xaibench.board.folder import (
    ENTRY_FILE,
    SOURCE_FOLDER,
    Stored,
    answers_path,
    check_distinct,
)
from xaibench.board.marks import Marks
from xaibench.core.errors import InputError
from xaibench.core.limits import DEFAULT_K
from xaibench.core.model import Access
from xaibench.core.space import Space
from xaibench.scoring.score import score
from xaibench.scoring.scores import FAILED, SCORES, Score
from xaibench.spaces.registry import build_space
from xaibench.spaces.suites import SUITES

_DIGITS = 6


class Rescorer:
    """Keeps every space that it has built, so that any number of entries share each truth."""

    def __init__(self) -> None:
        self._spaces: dict[tuple[SpaceKey, Access], Space] = {}

    def space(self, suite: str, key: SpaceKey) -> Space:
        access = SUITES[suite].access
        if (key, access) not in self._spaces:
            self._spaces[key, access] = build_space(*key, access)
        return self._spaces[key, access]

    def check(self, stored: Stored, marks: Marks) -> Checked:
        """Score every run that is not outdated, or raise ``Rejected``."""
        check_distinct(stored.folder)
        if stored.source_is_edited:
            raise Rejected(
                stored.folder / SOURCE_FOLDER,
                "is not the code that gave the answers: submit it again",
            )
        cells, entry_file = {}, stored.folder / ENTRY_FILE
        for run in stored.entry.runs:
            if run.suite not in SUITES or run.revision > SUITES[run.suite].revision:
                raise Rejected(
                    entry_file,
                    f"this xaibench has no revision {run.revision} of a suite {run.suite}",
                )
            if run.is_current:
                path = answers_path(stored.folder, run)
                cells[run.track] = self.rescore(run.track, stored.answers[run.track], path)
                _check_stated(run, cells[run.track], entry_file)
        verified = {track: mark.date for track, mark in marks.of(stored).items() if track in cells}
        return Checked(stored.entry, cells, verified)

    def rescore(self, track: TrackKey, answers: bytes, path: Path) -> Cells:
        """Score a run's answers. A rejection names ``path``."""
        suite, budget_per_dim = track
        records = []
        for answer in decode_answers(answers, suite, path):
            try:
                scores = self._score(suite, budget_per_dim, answer)
            except InputError as error:
                raise Rejected(path, f"{describe_space(space_of(answer))}: {error}") from None
            order = np.count_nonzero(self.space(suite, space_of(answer)).truth().clusters[0])
            failed = answer["status"] != "ok"
            records.append((*scores, order, failed, answer["queries"], answer["seconds"]))
        return np.array(records, dtype=CELL)

    def _score(self, suite: str, budget_per_dim: int, answer: Answer) -> Score:
        budget, answered = budget_per_dim * answer["dim"], answer["status"] == "ok"
        if answer["queries"] > budget:
            raise InputError(f"{answer['queries']:,} queries overspend the budget of {budget:,}")
        if len(answer["clusters"]) > (DEFAULT_K if answered else 0):
            raise InputError(f"an answer has at most {DEFAULT_K} clusters, and a failure has none")
        if not answered:
            return FAILED
        if answer["seconds"] > TIMEOUT:
            raise InputError(f"{answer['seconds']:g} s is past the limit of {TIMEOUT} s a cell")
        if any(len(cluster) != answer["dim"] for cluster in answer["clusters"]):
            raise InputError(f"a cluster must have {answer['dim']} signs")
        return score(self.space(suite, space_of(answer)), answer["clusters"])


def mean_scores(cells: Cells) -> dict[str, float]:
    """Every dimension has as many cells, so the plain mean is the mean of theirs."""
    return {name: round(float(cells[name].mean()), _DIGITS) for name in SCORES}


def _check_stated(run: StatedRun, cells: Cells, path: Path) -> None:
    rescored = mean_scores(cells)
    if unknown := run.scores.keys() - rescored.keys():
        raise Rejected(path, f"states {min(unknown)!r} for {run.label}, which is not a score")
    rescored["failures"] = int(cells["failed"].sum())
    for name, stated in (run.scores | {"failures": run.failures}).items():
        # One unit in the last digit allows for a mean that rounds the other way on this machine.
        if abs(stated - rescored[name]) > 1.5 * 10**-_DIGITS:
            raise Rejected(
                path,
                f"states {name} {stated:g} for {run.label}, but its answers score {rescored[name]}",
            )
