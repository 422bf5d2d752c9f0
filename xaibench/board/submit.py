"""Run a method, or take a finished run, and make an entry of it."""

import contextlib
import hashlib
import shutil
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from xaibench.board.answers import encode_answers, space_of
from xaibench.board.checked import Cells
from xaibench.board.code import Captured, capture, unpacked
from xaibench.board.documents import validate
from xaibench.board.entry import SEED, TIMEOUT, Entry, StatedRun, Track, TrackKey, check_name
from xaibench.board.finished import Rows, name_in, rows_by_track, spec_in
from xaibench.board.machine import describe_cpu, package_versions
from xaibench.board.repeats import MOST_DIFFERING, same_answer
from xaibench.board.rescore import Rescorer, mean_scores
from xaibench.board.update import REFUSAL, Update
from xaibench.core.errors import InputError, check_choice
from xaibench.core.kinds import KINDS, Kind
from xaibench.results.loading import load_results
from xaibench.results.packed import Failure
from xaibench.results.records import Row
from xaibench.results.results import Results
from xaibench.runner.run import run
from xaibench.spaces.suites import SUITES

_UNFINISHED = ".unfinished"
_INCLUDE = (
    "An entry runs from a copy of its code: add the other files that it reads with --include."
)
_MISSING_FILE = "FileNotFoundError", "ModuleNotFoundError"


class Submitted(NamedTuple):
    """``dropped`` has a sentence for each thing that the entry held and holds no more."""

    folder: Path
    entry: Entry
    dropped: list[str]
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
    replace: bool = False,
    jobs: int | None = None,
    reference: bool = False,
) -> Submitted:
    """Run a method on a whole suite, or take a finished run, and write ``board/entries/name``.

    Args:
        about: Any of ``author``, ``url``, ``description`` and ``kind``.
        replace: Allows changes to what the entry already holds.
        reference: Allows the reference that reads the key, for the project's own entry.
    """
    if suite is not None:
        check_choice("suite", suite, SUITES)
    try:
        folder = board.expanduser() / "entries" / check_name(name)
    except ValueError as error:
        raise InputError(f"{REFUSAL}: {error}.") from None
    results = load_results(from_run) if from_run else None
    captured = capture(spec_in(spec, results), include)
    if captured.plugin.reads_key and not reference:
        raise InputError(f"{captured.method.spec} reads the key, so it cannot be submitted.")
    update = Update(folder, captured.method, captured.source, about or {}, replace)
    work = None

    if results is None:
        suite = suite or "standard"
        budgets = sorted(set(budgets or [SUITES[suite].budget_per_dim]))
        # Refuse now, not after hours of running.
        update.check([_track(suite, budget).track for budget in budgets])
        # The same call gets the same folder, and so carries on from where it was stopped.
        versions = package_versions(captured.plugin.origin.packages)
        call = ascii((name, captured.method, suite, budgets, versions)).encode()
        work = folder.absolute().parents[1] / _UNFINISHED / hashlib.sha256(call).hexdigest()[:16]
        results = _run_copy(captured, suite, budgets, jobs, out=work)
        run_name = next(iter(results.manifest.methods))
    else:
        run_name = name_in(results, captured)
    rows = rows_by_track(results, run_name, suite, budgets)
    every_row = [row for cells in rows.values() for row in cells]
    answers = {track: encode_answers(cells) for track, cells in rows.items()}
    packages = package_versions(results.manifest.methods[run_name].packages)
    cpu = "" if from_run else describe_cpu()  # A finished run may come from another machine.
    # Scored as verify will score them, so that an entry that it would reject is never made.
    rescorer = Rescorer()
    runs = [
        _stated(track, rescorer.rescore(track, answers[track], from_run or folder), packages, cpu)
        for track in sorted(rows)
    ]
    try:
        _check_runnable(captured, every_row)
    except InputError:
        _clear(work)
        raise
    if from_run and captured.source:
        update.check(rows)
        _check_copy_repeats(captured, rows, jobs)

    entry, dropped = update.write(runs, answers, rescorer, _usual_kind(every_row))
    _clear(work)
    failures = [failure for failure in results.failures if failure.first["method"] == run_name]
    return Submitted(folder, entry, dropped, failures)


def _track(suite: str, budget_per_dim: int) -> Track:
    return validate(Track, {"suite": suite, "budget_per_dim": budget_per_dim}, REFUSAL)


def _stated(track: TrackKey, cells: Cells, packages: dict[str, str], cpu: str) -> StatedRun:
    return StatedRun(
        **dict(_track(*track)),
        revision=SUITES[track[0]].revision,
        scores=mean_scores(cells),
        failures=int(cells["failed"].sum()),
        packages=packages,
        cpu=cpu,
    )


def _run_copy(
    captured: Captured,
    suite: str,
    budgets: Sequence[int],
    jobs: int | None,
    *,
    out: Path | None = None,
    instances: int | None = None,
) -> Results:
    """Run the code as the entry will hold it."""
    try:
        with unpacked(captured.method, captured.source) as spec:
            return run(
                [spec],
                suite=suite,
                instances=instances,
                budget_per_dim=budgets,
                seed=SEED,
                timeout=TIMEOUT,
                jobs=jobs,
                out=out,
                resume=out is not None,
            )
    except BaseException as error:
        if getattr(error, "__notes__", None):
            kept = f"Finished cells are kept in {out}: the same command carries on."
            error.__notes__ = [kept] if out else []
        elif captured.source and isinstance(error, InputError):
            error.add_note(_INCLUDE)
        raise


def _check_runnable(captured: Captured, rows: list[Row]) -> None:
    """Refuse a run that says nothing of the method: it lacked a file, or never gave an answer."""
    errors = [row["error"] for row in rows if "error" in row]
    missing = [error for error in errors if error.startswith(_MISSING_FILE)]
    if missing or len(errors) == len(rows):
        advice = f"\n{_INCLUDE}" if captured.source else ""
        raise InputError(
            f"{REFUSAL}: {len(errors):,} of {len(rows):,} cells failed.\n"
            f"{(missing or errors)[0].rstrip()}{advice}"
        )


def _check_copy_repeats(captured: Captured, rows: Rows, jobs: int | None) -> None:
    """A finished run could read any file. Try the entry's copy on the first instance."""
    for (suite, budget), finished in rows.items():
        trial = _run_copy(captured, suite, [budget], jobs, instances=1)
        name = next(iter(trial.manifest.methods))
        again = [row for row in trial.rows() if row["method"] == name]
        _check_runnable(captured, again)
        before = {space_of(row): row for row in finished}
        differing = sum(not same_answer(before[space_of(row)], row) for row in again)
        if differing > MOST_DIFFERING * len(again):
            raise InputError(
                f"{REFUSAL}: run again, {differing} of {len(again)} cells do not agree with that "
                f"run. {_INCLUDE} And a method must draw all its randomness from problem.rng."
            )


def _usual_kind(rows: list[Row]) -> Kind | None:
    kinds = Counter(kind for row in rows for kind in KINDS if kind == row["kind"])
    return max(kinds, key=kinds.__getitem__, default=None)


def _clear(work: Path | None) -> None:
    if work:
        shutil.rmtree(work)
        with contextlib.suppress(OSError):
            work.parent.rmdir()
