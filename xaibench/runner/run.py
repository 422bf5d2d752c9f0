"""Run methods on a suite, or on a user's model."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from xaibench.core.errors import InputError, check_choice, check_integer
from xaibench.core.model import ACCESS
from xaibench.methods.registry import DEFAULT_METHODS
from xaibench.runner.dask import dask_pool
from xaibench.runner.failures import Stopped, is_disk_full
from xaibench.runner.importing import refuse_run_on_import
from xaibench.runner.journal import Journal, claim_folder
from xaibench.runner.local import (
    LocalPool,
    Pool,
    available_cores,
    build_in_this_process,
    pool_in_this_process,
)
from xaibench.runner.own_model import DEFAULT_ROWS, choose_rows, plan_on_model
from xaibench.runner.plan import Cell, Numbers, Plan, make_plan
from xaibench.runner.plugins import Given
from xaibench.runner.progress import progress_bar
from xaibench.runner.resume import open_journal
from xaibench.runner.worker import Keys, Outcome
from xaibench.spaces.suites import SUITES

if TYPE_CHECKING:
    from xaibench.results.results import Results

MAX_JOBS = 1024
# All methods finish this many spaces before any goes on, which bounds the keys held in memory.
_SPACES_AT_ONCE = 2000


def run(
    methods: Given = DEFAULT_METHODS,
    *,
    suite: str = "standard",
    families: Given | None = None,
    dims: Numbers | None = None,
    model: Any = None,
    data: Any = None,
    max_order: int | None = None,
    instances: Numbers | None = None,
    budget_per_dim: Numbers | None = None,
    seed: Numbers = 0,
    jobs: int | None = None,
    timeout: float = 600,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    against: str | None = None,
    progress: bool = True,
) -> Results:
    """Score methods on a suite, or on your own model. A cell that fails does not end the run.

    Args:
        methods: Built-in names, ``file.py:name``, ``module:name`` or callables: one, a list, or a
            dict by name. ``empty`` is always added, as the reference.
        suite: ``standard``, ``soft``, ``trained``, ``gradient`` or ``quick``. It sets the families,
            dimensions, instances and budget.
        families: Names, or your own as callables from (dim, instance) to a ``Space``.
        dims: One dimension or several.
        model: Your own classifier, to use in place of a suite. See ``xb.model_space``.
        data: The rows of that model to explain, as an array or a frame.
        max_order: The most features of that model that may move together. The default is 3.
        instances: A count, or the instances themselves, such as ``range(1000, 1020)``. With a
            model they are rows of ``data``: by default, the first 20 around which it flips.
        budget_per_dim: The rows that a method may query per dimension: one number or several.
        seed: Seeds the methods, not the spaces: one number or several.
        jobs: Worker processes; by default one for each core. With 0 the cells run in this process,
            where a debugger works but nothing contains a hang, a crash or a leak.
        timeout: The seconds that one cell may take.
        out: A folder for ``results.jsonl``, which grows as cells finish.
        resume: Run only the cells that ``out`` lacks.
        scheduler: The address of a Dask scheduler, whose workers then run the cells.
        against: ``"leaderboard"`` adds the published entries' stored results on the same cells.
        progress: Whether to show progress on standard error, the methods' own bars included.

    Example:
        >>> results = xb.run("dfest", families="plane", dims=4, instances=2, jobs=0)
        >>> results.frame["method"].tolist()
        ['dfest', 'empty', 'dfest', 'empty']
    """
    refuse_run_on_import()
    if resume and out is None:
        raise InputError("To resume, give the folder of the run as --out (out= in Python).")
    if scheduler is not None and jobs is not None:
        raise InputError("Give jobs or a scheduler, not both: a scheduler has its own workers.")
    jobs = available_cores() if jobs is None else check_integer("jobs", jobs, 0, MAX_JOBS)
    common: dict[str, Any] = {"instances": instances, "budget_per_dim": budget_per_dim}
    common |= {"seed": seed, "timeout": timeout}
    if model is None and data is None:
        if max_order is not None:
            raise InputError("max_order goes with model= and data=: a suite sets its own.")
        plan = make_plan(methods, suite=suite, families=families, dims=dims, **common)
    elif suite != "standard" or families is not None or dims is not None:
        raise InputError("A model takes the place of suite, families and dims: leave those out.")
    else:
        plan = plan_on_model(methods, model, data, max_order=max_order, **common)
    plan = replace(plan, quiet=not progress)
    if against is not None:
        _check_against(against, plan)

    keys: Keys = {}
    folder = None if out is None else Path(out).expanduser().absolute()
    show = progress and jobs > 0  # A live display would draw over a debugger's prompt.
    with _stopping_on_full_disk(), claim_folder(folder, resume=resume) as folder:
        with _open_pool(plan, jobs, scheduler, keys) as pool:
            if plan.models:
                plan = _with_rows(plan, pool, DEFAULT_ROWS if instances is None else None, show)
            else:
                plan = _with_real_access(plan, pool)
            journal = open_journal(folder, plan, pool, on_dask=scheduler is not None)
            _fill(journal, plan, pool, keys, show)
        results = _results(journal, plan, against)
        if out is not None:
            _sort(journal)
    return results


def _open_pool(
    plan: Plan, jobs: int, scheduler: str | None, keys: Keys
) -> contextlib.AbstractContextManager[Pool]:
    if scheduler is not None:
        return dask_pool(plan.portable(), scheduler, keys)
    return LocalPool(plan.portable(), jobs, keys) if jobs else pool_in_this_process(plan, keys)


def _with_rows(plan: Plan, pool: Pool, wanted: int | None, show: bool) -> Plan:
    tried = itertools.count(1)

    def shown(cells: Sequence[Cell]) -> Iterator[Outcome]:
        for outcome in pool(cells):
            update(next(tried), "Finding the rows' keys")
            yield outcome

    with progress_bar(None if wanted else len(plan.settings.instances), show=show) as update:
        return choose_rows(plan, shown, wanted)


def _with_real_access(plan: Plan, pool: Pool) -> Plan:
    """A user's family gives what its spaces give, whatever the suite: build one of each to see."""
    settings = plan.settings
    own = [name for name, family in plan.families.items() if not family.built_in]
    given = [settings.access] if len(own) < len(plan.families) else []
    firsts = [plan.reference_cell((name, settings.dims[0], settings.instances[0])) for name in own]
    for cell, row, _ in pool(firsts):
        assert row
        assert row["access"]
        plan.check_access(row["access"], f"the family {cell.family}")
        given.append(row["access"])
    least = min(given, key=list(ACCESS).index)
    return replace(plan, settings=settings.model_copy(update={"access": least}))


def _fill(journal: Journal, plan: Plan, pool: Pool, keys: Keys, show: bool) -> None:
    """Run the cells that the journal lacks."""
    total, done, failed = journal.manifest.planned, journal.finished, 0
    try:
        with _stopping_on_full_disk(), progress_bar(total, show=show) as update:
            for cell, row, loaded in _outcomes(journal, plan, pool, keys):
                assert row
                done += journal.lacks(cell)
                failed += row["status"] != "ok"
                journal.append(row, loaded)
                update(done, f"Running, {failed:,} failed" if failed else "Running")
    except BaseException as error:
        if journal.finished:
            error.add_note(
                f"{journal.finished:,} of {total:,} cells are saved. To finish, run again with "
                f"--out {journal.folder} --resume (out= and resume=True in Python)."
            )
        raise


def _outcomes(journal: Journal, plan: Plan, pool: Pool, keys: Keys) -> Iterator[Outcome]:
    remaining = plan.spaces()
    while spaces := list(itertools.islice(remaining, _SPACES_AT_ONCE)):
        cells = [cell for space in spaces for cell in plan.cells(space) if journal.lacks(cell)]
        # A user's space may have a slow key. The reference works each out first, once for all the
        # methods, even if its own cell is stored already.
        own = (cell.space for cell in cells if not plan.families[cell.family].built_in)
        first = dict.fromkeys(map(plan.reference_cell, own))
        yield from pool(list(first))
        yield from pool([cell for cell in cells if cell not in first])
        for space in spaces:
            keys.pop(space, None)


def _sort(journal: Journal) -> None:
    try:
        journal.sort()
    except OSError as error:
        print(f"Every row is saved in {journal.folder}, but unsorted: {error}.", file=sys.stderr)


def _results(journal: Journal, plan: Plan, against: str | None) -> Results:
    # These need pandas, and the workers should not have to wait for its import.
    from xaibench.results.against import against_leaderboard
    from xaibench.results.results import Results

    spaces = partial(build_in_this_process, plan) if journal.manifest.custom_families else None
    results = Results(journal.rows(), journal.manifest, spaces=spaces)
    return against_leaderboard(results) if against else results


def _check_against(against: str, plan: Plan) -> None:
    check_choice("comparison", against, ["leaderboard"])
    if plan.settings.suite not in SUITES:
        raise InputError(
            f"The leaderboard has no entries on your own spaces, only on {', '.join(SUITES)}: name "
            "the methods to compare with, so that they run too."
        )


@contextlib.contextmanager
def _stopping_on_full_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_disk_full(error):
            raise
        raise Stopped(f"Cannot write the results: {error.strerror}.") from None
