"""Make an entry, or add runs to one."""

import contextlib
import hashlib
import shutil
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from xaibench.board.answers import decode_answers, encode_answers, space_of, spaces_of
from xaibench.board.documents import Rejected, validate
from xaibench.board.entry import MAX_RUNS, SEED, TIMEOUT, Entry, LeftOut, Run, Track
from xaibench.board.folder import Stored, check_distinct, drafted, read_entry
from xaibench.board.method import Captured, capture, package_versions, unpacked
from xaibench.board.rescore import Rescorer, overall
from xaibench.core.errors import InputError, check_choice
from xaibench.runner.plan import REFERENCE
from xaibench.runner.records import Row
from xaibench.runner.results import Failure, Results, load_results
from xaibench.runner.run import run
from xaibench.runner.suites import SUITES

_UNFINISHED = ".unfinished"
_Rows = dict[tuple[str, int], list[Row]]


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
    captured = capture(_spec(spec, results), include)
    fields: dict[str, object] = {
        "name": name,
        "method": captured.method,
        "runs": [],
        **(about or {}),
    }
    validate(Entry, fields, "Cannot submit")
    folder = board.expanduser() / "entries" / name
    check_distinct(folder)

    if results is None:
        suite = suite or "standard"
        wanted = [(suite, budget) for budget in budgets or [SUITES[suite].budget_per_dim]]
    else:
        run_name = _name_in(results, captured)
        rows = _rows(results, run_name, suite, budgets)
        wanted = list(rows)
    tracks = [
        validate(Track, {"suite": suite_name, "budget_per_dim": budget}, "Cannot submit")
        for suite_name, budget in sorted(set(wanted))
    ]
    _kept(folder, captured, about or {}, tracks, replace)  # Refuse now, not after hours of running.

    with contextlib.ExitStack() as cleanup:
        if results is None:
            work = _work_folder(board, name, captured, tracks)
            results = _run(captured, tracks, work, jobs)
            run_name = next(iter(results.manifest.methods))
            rows = _rows(results, run_name, suite, budgets)
            cleanup.push(lambda error, *_: None if error else _clear(work))
        # Read again, since another submit may have added a run meanwhile.
        old, runs = _kept(folder, captured, about or {}, tracks, replace)
        answers = dict(old.answers) if old else {}
        dropped = list(old.entry.runs) if old and not runs and _changed(old, captured) else []
        rescorer, packages = Rescorer(), package_versions(captured.method, captured.source)
        for track in tracks:
            answers[track.track] = encode_answers(rows[track.track])
            where = from_run or folder
            cells = rescorer.rescore(
                *track.track, decode_answers(answers[track.track], where), where
            )
            revision = SUITES[track.suite].revision
            runs.append(
                Run(**dict(track), revision=revision, scores=overall(cells), packages=packages)
            )

        notes = {note.track: note for note in (*(old.entry.left_out if old else ()), *left_out)}
        ran = {listed.track for listed in runs}
        fields = (dict(old.entry) if old else {}) | fields
        fields["runs"] = sorted(runs, key=lambda listed: listed.track)
        fields["left_out"] = [notes[track] for track in sorted(notes.keys() - ran)]
        entry = validate(Entry, fields, "Cannot submit")
        try:
            with drafted(folder, entry, answers, captured.source) as draft:
                read_entry(draft)
        except OSError as error:
            raise InputError(f"Cannot write {folder}: {error.strerror}.") from None
    failures = [failure for failure in results.failures if failure.first["method"] == run_name]
    return Submitted(folder, entry, [old for old in dropped if old.track not in ran], failures)


def _spec(given: str | None, results: Results | None) -> str:
    """With a finished run, the method may go by its name there, or unnamed if it is alone."""
    origins = results.manifest.methods if results else {}
    own = [name for name in origins if name != REFERENCE]
    chosen = own[0] if given is None and len(own) == 1 else given
    if chosen is None:
        choices = ", ".join(own) or "a built-in name, file.py:name or module:name"
        raise InputError(f"Name the METHOD to submit: {choices}.")
    spec = origins[chosen].spec if chosen in origins else chosen
    if spec is None:
        raise InputError(
            f"{chosen} was run as a live function, whose source is lost: run it as file.py:name."
        )
    return spec


def _name_in(results: Results, captured: Captured) -> str:
    for name, origin in results.manifest.methods.items():
        if origin.source_hash == captured.source_hash:
            return name
    raise InputError(
        f"That run was not made by {captured.method.spec} as its code now stands: run it again."
    )


def _rows(results: Results, method: str, suite: str | None, budgets: Sequence[int] | None) -> _Rows:
    """The method's rows on each track that the run set out to cover, in the suite's order."""
    rows: _Rows = defaultdict(list)
    for row in results.rows():
        if row["method"] == method and suite in (None, row["suite"]):
            check_choice("suite", row["suite"], SUITES)
            revision = SUITES[row["suite"]].revision
            if (row["seed"], row["revision"]) != (SEED, revision):
                raise InputError(
                    f"An entry needs seed {SEED} and revision {revision} of {row['suite']}, and "
                    f"that run has seed {row['seed']} and revision {row['revision']}."
                )
            rows[row["suite"], row["budget_per_dim"]].append(row)
    if not rows:
        raise InputError(f"That run has no cell of {method} on {suite or 'any suite'}.")
    chosen: _Rows = {}
    for name in {name for name, _ in rows}:
        order = {space: place for place, space in enumerate(spaces_of(SUITES[name]))}
        for budget in budgets or [budget for other, budget in rows if other == name]:
            inside = [row for row in rows[name, budget] if space_of(row) in order]
            chosen[name, budget] = sorted(inside, key=lambda row: order[space_of(row)])
    return chosen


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
