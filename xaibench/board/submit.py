"""Make an entry, or add runs to one."""

import contextlib
import hashlib
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from xaibench.board.answers import decode_answers, encode_answers
from xaibench.board.documents import Rejected, validate
from xaibench.board.entry import MAX_RUNS, SEED, TIMEOUT, Entry, LeftOut, Run, Track
from xaibench.board.finished import name_in, rows_by_track, spec_in
from xaibench.board.folder import Stored, check_distinct, read_entry, write_entry
from xaibench.board.method import Captured, capture, package_versions, unpacked
from xaibench.board.rescore import Rescorer, overall
from xaibench.core.errors import InputError, check_choice
from xaibench.results.results import Failure, Results, load_results
from xaibench.runner.run import run
from xaibench.spaces.suites import SUITES

_UNFINISHED = ".unfinished"
_REFUSAL = "Cannot submit"


class Submitted(NamedTuple):
    """``dropped`` are runs of the entry's earlier code, which say nothing of the new."""

    folder: Path
    entry: Entry
    dropped: list[Run]
    failures: list[Failure]


def submit(
    spec: str | None,
    name: str,
    *,
    board: Path,
    about: Mapping[str, str] | None = None,
    suite: str | None = None,
    budgets: Sequence[int] | None = None,
    from_run: Path | None = None,
    include: Iterable[Path] = (),
    left_out: Sequence[LeftOut] = (),
    replace: bool = False,
    jobs: int | None = None,
) -> Submitted:
    """Run a method on a whole suite, or take a finished run, and write ``board/entries/name``.

    Args:
        about: Any of ``author``, ``url`` and ``description``.
        left_out: Tracks that were not run, with the reason to show in their place.
        replace: Allows changes to what the entry already holds.
    """
    if suite is not None:
        check_choice("suite", suite, SUITES)
    results = load_results(from_run) if from_run else None
    captured, about = capture(spec_in(spec, results), include), about or {}
    fields: dict[str, object] = {"name": name, "method": captured.method, "runs": [], **about}
    validate(Entry, fields, _REFUSAL)
    folder = board.expanduser() / "entries" / name
    check_distinct(folder)

    work = None
    if results is None:
        suite = suite or "standard"
        tracks = _tracks((suite, budget) for budget in budgets or [SUITES[suite].budget_per_dim])
        _kept(folder, captured, about, tracks, replace)  # Refuse now, not after hours of running.
        work = _work_folder(board, name, captured, tracks)
        results = _run(captured, tracks, work, jobs)
        run_name = next(iter(results.manifest.methods))
    else:
        run_name = name_in(results, captured)
    rows = rows_by_track(results, run_name, suite, budgets)

    # Read only now, since another submit may have added a run meanwhile.
    tracks = _tracks(rows)
    old, runs = _kept(folder, captured, about, tracks, replace)
    answers = {track: encode_answers(cells) for track, cells in rows.items()}
    runs += _scored(tracks, answers, captured, from_run or folder)
    ran = {listed.track for listed in runs}
    notes = {note.track: note for note in (*(old.entry.left_out if old else ()), *left_out)}
    fields["runs"] = sorted(runs, key=lambda listed: listed.track)
    fields["left_out"] = [notes[track] for track in sorted(notes.keys() - ran)]
    entry = validate(Entry, (dict(old.entry) if old else {}) | fields, _REFUSAL)
    write_entry(folder, entry, {**(old.answers if old else {}), **answers}, captured.source)
    if work:
        _clear(work)

    dropped = [listed for listed in (old.entry.runs if old else ()) if listed.track not in ran]
    failures = [failure for failure in results.failures if failure.first["method"] == run_name]
    return Submitted(folder, entry, dropped, failures)


def _tracks(pairs: Iterable[tuple[str, int]]) -> list[Track]:
    return [
        validate(Track, {"suite": suite, "budget_per_dim": budget}, _REFUSAL)
        for suite, budget in sorted(set(pairs))
    ]


def _scored(
    tracks: list[Track], answers: Mapping[tuple[str, int], bytes], captured: Captured, origin: Path
) -> Iterator[Run]:
    """Scored as ``verify`` will score them, so that an entry that it would reject is never made."""
    rescorer, packages = Rescorer(), package_versions(captured.method, captured.source)
    for track in tracks:
        cells = rescorer.rescore(*track.track, decode_answers(answers[track.track], origin), origin)
        revision = SUITES[track.suite].revision
        yield Run(**dict(track), revision=revision, scores=overall(cells), packages=packages)


def _changed(old: Stored, captured: Captured) -> bool:
    return old.entry.method != captured.method


def _kept(
    folder: Path, captured: Captured, about: Mapping[str, str], tracks: list[Track], replace: bool
) -> tuple[Stored | None, list[Run]]:
    """The entry as it stands, and those of its runs that stay."""
    try:
        old = read_entry(folder) if folder.exists() else None
    except Rejected as rejection:
        if not replace:
            raise InputError(f"{rejection} Add --replace to write the entry anew.") from None
        old = None
    kept = []
    if old:
        new = {track.track for track in tracks}
        clashes = ["other code, whose runs would all go"] * _changed(old, captured)
        clashes += [f"a run of {run.label}" for run in old.entry.runs if run.track in new]
        clashes += [f"another {k}" for k in about if getattr(old.entry, k) not in ("", about[k])]
        if clashes and not replace:
            raise InputError(
                f"{folder} already has {' and '.join(clashes)}: add --replace, or choose another "
                "name."
            )
        if not _changed(old, captured):
            kept = [run for run in old.entry.runs if run.track not in new]
    if len(kept) + len(tracks) > MAX_RUNS:
        raise InputError(f"An entry holds at most {MAX_RUNS} runs: submit fewer budgets.")
    return old, kept


def _work_folder(board: Path, name: str, captured: Captured, tracks: list[Track]) -> Path:
    """The same call gets the same folder, and so carries on from where it was stopped."""
    call = ascii(
        (name, captured.method, tracks, package_versions(captured.method, captured.source))
    )
    return (
        board.expanduser().absolute() / _UNFINISHED / hashlib.sha256(call.encode()).hexdigest()[:16]
    )


def _run(captured: Captured, tracks: list[Track], work: Path, jobs: int | None) -> Results:
    try:
        with unpacked(captured.method, captured.source) as spec:
            return run(
                [spec],
                suite=tracks[0].suite,
                budget_per_dim=[track.budget_per_dim for track in tracks],
                seed=SEED,
                timeout=TIMEOUT,
                jobs=jobs,
                out=work,
                resume=True,
            )
    except BaseException as error:
        if getattr(error, "__notes__", None):
            error.__notes__ = [f"Finished cells are kept in {work}: the same command carries on."]
        elif captured.source and isinstance(error, InputError):
            error.add_note("An entry runs from a copy of its code: add other files with --include.")
        raise


def _clear(work: Path) -> None:
    shutil.rmtree(work)
    with contextlib.suppress(OSError):
        work.parent.rmdir()
