"""Write runs into an entry, new or old, and lose nothing that was not asked to be replaced."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from xaibench.board.documents import Rejected, validate
from xaibench.board.entry import MAX_RUNS, Code, Entry, LeftOut, StatedRun, TrackKey
from xaibench.board.folder import (
    SOURCE_FOLDER,
    Files,
    Stored,
    answers_path,
    changing,
    check_distinct,
    read_entry,
    write_entry,
)
from xaibench.board.marks import read_marks, update_marks
from xaibench.board.rescore import Rescorer, mean_scores
from xaibench.core.errors import InputError
from xaibench.core.kinds import Kind
from xaibench.scoring.scores import SCORES

REFUSAL = "Cannot submit"


class Updated(NamedTuple):
    """``dropped`` has a sentence for each thing that the entry held and holds no more."""

    entry: Entry
    dropped: list[str]


@dataclass(frozen=True)
class Update:
    """The code and texts that the entry in ``folder`` is to have.

    Attributes:
        about: Any of ``author``, ``url``, ``description`` and ``kind``. The others stay.
        replace: Allows changes to what the entry already holds.
        left_out: Tracks that were not run, with the reason to show in their place.
    """

    folder: Path
    method: Code
    source: Files
    about: Mapping[str, str] = field(default_factory=dict)
    replace: bool = False
    left_out: Sequence[LeftOut] = ()

    def check(self, tracks: Collection[TrackKey]) -> Stored | None:
        """The entry as it stands, if runs on these tracks may be written into it."""
        validate(Entry, self._fields() | {"runs": []}, REFUSAL)
        check_distinct(self.folder)
        old = self._read() if self.folder.exists() else None
        if old and (clashes := self._clashes(old, tracks)) and not self.replace:
            raise InputError(
                f"{self.folder} already has {' and '.join(clashes)}: add --replace, or choose "
                "another name."
            )
        if len(self._kept(old, tracks)) + len(tracks) > MAX_RUNS:
            raise InputError(f"An entry holds at most {MAX_RUNS} runs: submit fewer budgets.")
        return old

    def write(
        self,
        runs: Sequence[StatedRun],
        answers: Mapping[TrackKey, bytes],
        rescorer: Rescorer,
        kind: Kind | None = None,
    ) -> Updated:
        """Write the entry with these runs. ``kind`` is used only if it has been given no other."""
        board = self.folder.parents[1]
        with changing(board):
            old = self.check(answers)
            kept = [_restated(old, run, rescorer) for run in self._kept(old, answers) if old]
            listed = sorted([*kept, *runs], key=lambda run: run.track)
            every_note = *(old.entry.left_out if old else ()), *self.left_out
            notes = {note.track: note for note in every_note}
            not_run = sorted(notes.keys() - {run.track for run in listed})
            fields = (dict(old.entry) if old else {}) | self._fields()
            fields["kind"] = fields.get("kind") or kind
            fields["runs"] = listed
            fields["left_out"] = [notes[track] for track in not_run]
            entry = validate(Entry, fields, REFUSAL)
            if old is None:
                write_entry(self.folder, entry, answers, self.source)
                return Updated(entry, [])

            marks = read_marks(board)
            if old.format_1_digest in marks.entries:
                update_marks(board, old, {})  # A mark of the whole entry would not outlast this.
            write_entry(self.folder, entry, {**old.answers, **answers}, self.source)
            lost = marks.of(old).keys() - read_marks(board).of(read_entry(self.folder)).keys()
        dropped = self._dropped(old, answers)
        dropped += [f"{run.label}: no longer verified" for run in kept if run.track in lost]
        return Updated(entry, dropped)

    def _fields(self) -> dict[str, object]:
        return {"name": self.folder.name, "method": self.method, **self.about}

    def _read(self) -> Stored:
        try:
            old = read_entry(self.folder)
            if old.source_is_edited and (strays := old.source.keys() - self.source.keys()):
                raise Rejected(
                    self.folder / SOURCE_FOLDER / min(strays),
                    "may not be a part of the entry, whose source has been edited",
                )
        except Rejected as rejection:
            raise InputError(
                f"{rejection} Nothing was changed. Put that right, or move the whole folder away "
                "to start the entry anew."
            ) from None
        return old

    def _kept(self, old: Stored | None, tracks: Collection[TrackKey]) -> list[StatedRun]:
        if old is None or old.entry.method != self.method:
            return []
        return [run for run in old.entry.runs if run.track not in tracks]

    def _changed_texts(self, old: Stored) -> dict[str, str]:
        texts = {name: getattr(old.entry, name) for name in self.about}
        return {name: text for name, text in texts.items() if text and text != self.about[name]}

    def _clashes(self, old: Stored, tracks: Collection[TrackKey]) -> list[str]:
        clashes = []
        if old.entry.method != self.method:
            clashes.append("other code, whose runs would all go")
        if old.source_is_edited and old.source != self.source:
            clashes.append("edits to its source")
        clashes += [f"a run of {run.label}" for run in old.entry.runs if run.track in tracks]
        return clashes + [f"another {name}" for name in self._changed_texts(old)]

    def _dropped(self, old: Stored, tracks: Collection[TrackKey]) -> list[str]:
        dropped, kept = [], self._kept(old, tracks)
        for run in old.entry.runs:
            if run.track in tracks:
                dropped.append(f"{run.label}: the earlier run is replaced")
            elif run not in kept:
                dropped.append(f"{run.label}: removed, as it was a run of the earlier code")
        for name, content in old.source.items():
            if content != self.source.get(name):
                fate = "replaced" if name in self.source else "removed"
                dropped.append(f"{SOURCE_FOLDER}/{name}: {fate}")
        return dropped + [f"{name}: was {text}" for name, text in self._changed_texts(old).items()]


def _restated(stored: Stored, run: StatedRun, rescorer: Rescorer) -> StatedRun:
    """A run with every score stated, where format 1 left some out."""
    if not run.is_current or run.scores.keys() >= SCORES.keys():
        return run
    cells = rescorer.rescore(run.track, stored.answers[run.track], answers_path(stored.folder, run))
    return run.model_copy(update={"scores": mean_scores(cells) | run.scores})
