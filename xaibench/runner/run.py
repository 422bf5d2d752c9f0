"""Run methods on a suite."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Generator, Iterator
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

from xaibench.core.errors import InputError, check_integer
from xaibench.methods.registry import DEFAULT_METHODS
from xaibench.results.records import ROWS_FILE, Row, holds_rows, read_rows
from xaibench.results.results import Results
from xaibench.runner.cells import run_here
from xaibench.runner.dask import run_on_dask
from xaibench.runner.journal import Journal, open_journal
from xaibench.runner.local import available_cores, run_locally
from xaibench.runner.plan import Cell, Numbers, Plan, make_plan
from xaibench.runner.plugins import Given, refuse_run_on_import

MAX_JOBS = 1024
_LOG_SECONDS = 30


def run(
    methods: Given = DEFAULT_METHODS,
    *,
    suite: str = "standard",
    families: Given | None = None,
    dims: Numbers | None = None,
    instances: Numbers | None = None,
    budget_per_dim: Numbers | None = None,
    seed: int = 0,
    jobs: int | None = None,
    timeout: float = 600,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Score methods on a suite. A cell that fails is recorded, and the run goes on.

    Args:
        methods: Built-in names, ``file.py:name``, ``module:name`` or callables: one, a list, or a
            dict by name. ``empty`` is always added, as the reference.
        suite: ``standard``, ``soft`` or ``quick``. It fills in the next four options.
        families: Names, or your own as callables from (dim, instance) to a ``Space``.
        dims: One dimension or several.
        instances: A count, or the instances themselves, such as ``range(1000, 1020)``.
        budget_per_dim: The rows that a method may query per dimension: one number or several.
        seed: Seeds the methods, not the spaces.
        jobs: Worker processes; by default one for each core. With 0 the cells run in this process,
            where a debugger works but nothing stops a hang or a crash.
        timeout: The seconds that one cell may take.
        out: A folder for ``results.jsonl``, which grows as cells finish.
        resume: Run only the cells that ``out`` lacks.
        scheduler: The address of a Dask scheduler, whose cluster then runs the cells.
        progress: Whether to show progress on standard error.
    """
    refuse_run_on_import()
    if resume and out is None:
        raise InputError("To resume, give the folder of the run as --out (out= in Python).")
    if scheduler is not None and jobs is not None:
        raise InputError("Give jobs or a scheduler, not both: a cluster has its own workers.")
    jobs = available_cores() if jobs is None else check_integer("jobs", jobs, 0, MAX_JOBS)
    plan = make_plan(
        methods,
        suite=suite,
        families=families,
        dims=dims,
        instances=instances,
        budget_per_dim=budget_per_dim,
        seed=seed,
        timeout=timeout,
    )
    with _folder(out) as folder, open_journal(folder, plan, resume=resume) as journal:
        missing = filter(None, (list(filter(journal.lacks, batch)) for batch in plan.batches()))
        try:
            with contextlib.closing(_execute(plan, missing, jobs, scheduler)) as rows:
                # A live display would draw over a debugger's prompt.
                _record(rows, journal, plan.settings.size, show=progress and jobs > 0)
        except BaseException as error:
            if journal.finished:
                error.add_note(
                    f"{journal.finished:,} of {plan.settings.size:,} cells are saved. To finish, "
                    f"run again with --out {folder} --resume (out= and resume=True in Python)."
                )
            raise
        journal.tidy()
        return Results((row for _, row in read_rows(folder / ROWS_FILE)), plan.manifest())


def _execute(
    plan: Plan, batches: Iterator[list[Cell]], jobs: int, scheduler: str | None
) -> Generator[Row, None, None]:
    if scheduler is not None:
        return run_on_dask(plan.portable(), batches, scheduler)
    return run_locally(plan.portable(), batches, jobs) if jobs else run_here(plan, batches)


def _record(rows: Iterator[Row], journal: Journal, total: int, *, show: bool) -> None:
    columns = *Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()
    console = Console(stderr=True)
    live = console.is_terminal or console.is_jupyter
    with Progress(
        *columns,
        console=console,
        redirect_stdout=False,
        transient=True,
        disable=not (show and live),
    ) as bar:
        start, failed, logged = journal.finished, 0, time.monotonic()
        task = bar.add_task("Running", total=total, completed=start)
        for done, row in enumerate(rows, start + 1):
            journal.append(row)
            failed += row["status"] != "ok"
            state = f"Running, {failed:,} failed" if failed else "Running"
            bar.update(task, completed=done, description=state)
            # A log cannot redraw a bar, so it gets a line now and then.
            if show and not live and time.monotonic() > logged + _LOG_SECONDS:
                logged = time.monotonic()
                console.print(f"{state}: {done:,} of {total:,} cells done", highlight=False)


@contextlib.contextmanager
def _folder(out: str | os.PathLike[str] | None) -> Iterator[Path]:
    """The folder asked for, or a temporary one that is kept if the run stops with work in it."""
    if out is not None:
        yield Path(out).expanduser().absolute()
        return
    folder = Path(tempfile.mkdtemp(prefix="xaibench-"))
    try:
        yield folder
    except BaseException:
        if not holds_rows(folder):
            shutil.rmtree(folder)
        raise
    shutil.rmtree(folder)
