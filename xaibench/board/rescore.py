"""Check entries against the truth, rebuilt here. Nothing here runs an entry's code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from xaibench.board.answers import (
    Answer,
    SpaceKey,
    decode_answers,
    describe_space,
    space_of,
    spaces_of,
)
from xaibench.board.documents import Rejected
from xaibench.board.entry import TIMEOUT, Entry, Run, Scores
from xaibench.board.folder import ENTRY_FILE, Stored, answers_path, check_distinct, read_entry
from xaibench.core.errors import InputError
from xaibench.core.limits import DEFAULT_K
from xaibench.core.space import Space
from xaibench.methods.registry import METHODS
from xaibench.scoring.score import score
from xaibench.scoring.scores import FAILED, Score
from xaibench.spaces.registry import make_space
from xaibench.spaces.suites import SUITES

_DIGITS = 6
_STATED = "loss", "precision", "regret"
_CELL = np.dtype([(name, float) for name in (*Score._fields, "failed", "queries", "seconds")])

# A record for each space of a suite, in the order of ``spaces_of``.
Cells = NDArray[np.void]


@dataclass(frozen=True)
class Checked:
    """An entry that passed, with the rescored cells of each track that is not outdated."""

    folder: Path
    entry: Entry
    digest: str
    cells: dict[tuple[str, int], Cells]

    @property
    def current(self) -> list[Run]:
        return [run for run in self.entry.runs if run.track in self.cells]

    @property
    def outdated(self) -> list[Run]:
        return [run for run in self.entry.runs if run.track not in self.cells]


class Rescorer:
    """Keeps every space that it has built, so that any number of entries share each truth."""

    def __init__(self) -> None:
        self._spaces: dict[tuple[SpaceKey, bool], Space] = {}

    def space(self, suite: str, key: SpaceKey) -> Space:
        soft = SUITES[suite].access != "labels"
        if (key, soft) not in self._spaces:
            self._spaces[key, soft] = make_space(*key, soft=soft)
        return self._spaces[key, soft]

    def check_all(self, folders: Iterable[Path]) -> Iterator[tuple[Path, Checked | Rejected]]:
        for folder in folders:
            try:
                check_distinct(folder)
                yield folder, self.check(read_entry(folder))
            except Rejected as rejection:
                yield folder, rejection

    def check(self, stored: Stored) -> Checked:
        entry, entry_file = stored.entry, stored.folder / ENTRY_FILE
        if entry.method.kind == "built-in" and entry.method.spec not in METHODS:
            raise Rejected(entry_file, f"there is no built-in method {entry.method.spec!r}")
        cells = {}
        for run in entry.runs:
            path = answers_path(stored.folder, run)
            answers = decode_answers(stored.answers[run.track], path)
            if run.suite not in SUITES or run.revision > SUITES[run.suite].revision:
                raise Rejected(
                    entry_file,
                    f"this xaibench has no revision {run.revision} of a suite {run.suite}",
                )
            if run.revision == SUITES[run.suite].revision:
                cells[run.track] = self.rescore(*run.track, answers, path)
                _check_scores(run, overall(cells[run.track]), entry_file)
        return Checked(stored.folder, entry, stored.digest, cells)

    def rescore(self, suite: str, budget_per_dim: int, answers: list[Answer], path: Path) -> Cells:
        records = []
        for answer in _one_for_each_space(suite, answers, path):
            try:
                scores = self._score(suite, budget_per_dim, answer)
            except InputError as error:
                raise Rejected(path, f"{describe_space(space_of(answer))}: {error}") from None
            failed = answer["status"] != "ok"
            records.append((*scores, failed, answer["queries"], answer["seconds"]))
        return np.array(records, dtype=_CELL)

    def _score(self, suite: str, budget_per_dim: int, answer: Answer) -> Score:
        budget, answered = budget_per_dim * answer["dim"], answer["status"] == "ok"
        if answer["queries"] > budget:
            raise InputError(f"{answer['queries']:,} queries overspend the budget of {budget:,}")
        if len(answer["clusters"]) > DEFAULT_K * answered:
            raise InputError(f"an answer has at most {DEFAULT_K} clusters, and a failure has none")
        if not answered:
            return FAILED
        if answer["seconds"] > TIMEOUT:
            raise InputError(f"{answer['seconds']:g} s is past the limit of {TIMEOUT} s a cell")
        if any(len(cluster) != answer["dim"] for cluster in answer["clusters"]):
            raise InputError(f"a cluster must have {answer['dim']} signs")
        return score(self.space(suite, space_of(answer)), answer["clusters"])


def overall(cells: Cells) -> Scores:
    """Every dimension has as many cells, so the plain mean is the mean of theirs."""
    means = {name: round(float(cells[name].mean()), _DIGITS) for name in _STATED}
    return Scores(**means, failures=int(cells["failed"].sum()))


def _one_for_each_space(suite: str, answers: list[Answer], path: Path) -> list[Answer]:
    found: dict[SpaceKey, Answer | None] = dict.fromkeys(spaces_of(SUITES[suite]))
    for answer in answers:
        if (space := space_of(answer)) not in found:
            raise Rejected(path, f"the cell {describe_space(space)} is not in the {suite} suite")
        if found[space]:
            raise Rejected(path, f"the cell {describe_space(space)} is repeated")
        found[space] = answer
    if missing := [space for space, answer in found.items() if not answer]:
        raise Rejected(
            path,
            f"is partial: {len(missing):,} of the {len(found):,} cells of {suite} are missing, "
            f"first {describe_space(missing[0])}",
        )
    return list(filter(None, found.values()))


def _check_scores(run: Run, rescored: Scores, path: Path) -> None:
    for name, value in rescored:
        # One unit in the last digit allows for a mean that rounds the other way on this machine.
        if abs((stated := getattr(run.scores, name)) - value) > 1.5 * 10**-_DIGITS:
            raise Rejected(
                path, f"states {name} {stated} for {run.label}, but its answers score {value}"
            )
