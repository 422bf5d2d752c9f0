"""Run an entry's method again. This runs the submitter's code, with no sandbox."""

import contextlib
import itertools
import secrets
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from rich.console import Console
from rich.progress import track

from xaibench.board.answers import (
    Answer,
    SpaceKey,
    decode_answers,
    describe_space,
    space_of,
    spaces_of,
)
from xaibench.board.documents import Rejected
from xaibench.board.entry import SEED, TIMEOUT, Run
from xaibench.board.folder import answers_path, read_entry
from xaibench.board.method import package_versions, unpacked
from xaibench.board.permutation import Sample, Stratum, public_advantage
from xaibench.board.rescore import Checked
from xaibench.core.errors import InputError
from xaibench.results.records import Row
from xaibench.runner.local import available_cores, run_locally
from xaibench.runner.plan import Cell, make_plan
from xaibench.runner.plugins import load_methods
from xaibench.scoring.scores import Score
from xaibench.spaces.suites import SUITES

# The most that the fresh instances may wrongly fail an honest entry, over all its runs.
FALSE_ALARMS = 1e-4
# Of each family and dimension.
REPEATED_INSTANCES = 5


def rerun(checked: Checked, *, fresh: int, jobs: int | None) -> None:
    """Raise ``Rejected`` unless every current run repeats, and holds up on fresh instances.

    Args:
        fresh: How many instances to draw for each family and dimension.
    """
    jobs = jobs or available_cores()
    stored = read_entry(checked.folder)
    if stored.digest != checked.digest:
        raise Rejected(checked.folder, "changed while it was being verified")
    # A method that cannot be imported here is the reviewer's to fix, and no verdict on the entry.
    with unpacked(stored.entry.method, stored.source) as spec:
        load_methods([spec])
        here = package_versions(stored.entry.method, stored.source)
        try:
            for run in checked.current:
                answers = decode_answers(
                    stored.answers[run.track], answers_path(stored.folder, run)
                )
                _check_repeats(spec, run, answers, here, jobs)
                _check_fresh(spec, run, checked, fresh, jobs)
        except InputError as error:
            raise Rejected(checked.folder, " ".join(str(error).split())) from None


def _check_repeats(
    spec: str, run: Run, answers: list[Answer], packages: dict[str, str], jobs: int
) -> None:
    strata: dict[Stratum, list[Answer]] = defaultdict(list)
    for answer in answers:
        # A timeout depends on the machine, and has the worst score already.
        if answer["status"] != "timeout":
            strata[answer["family"], answer["dim"]].append(answer)
    sample = {
        space_of(answer): answer
        for group in strata.values()
        for answer in secrets.SystemRandom().sample(group, min(len(group), REPEATED_INSTANCES))
    }
    rows = _run_cells(spec, run, list(sample), "the same cells", jobs)
    differing = [row for row in rows if _outcome(row) != _outcome(sample[space_of(row)])]
    if differing:
        first = min(differing, key=space_of)
        changes = [
            f"{name} {version} is now {packages.get(name, 'missing')}"
            for name, version in run.packages.items()
            if packages.get(name) != version
        ]
        causes = [
            first["error"].strip().splitlines()[0]
            if "error" in first
            else "A method must draw all its randomness from problem.rng.",
            *([f"Since the entry was made, {', '.join(changes)}"] if changes else []),
        ]
        raise InputError(
            f"on {run.label}, {len(differing)} of {len(rows)} cells run again do not agree with "
            f"the entry, first {describe_space(space_of(first))}. {' '.join(causes)}"
        )


def _outcome(cell: Answer | Row) -> object:
    return (cell["clusters"], cell["queries"]) if cell["status"] == "ok" else None


def _check_fresh(spec: str, run: Run, checked: Checked, count: int, jobs: int) -> None:
    suite = SUITES[run.suite]
    spaces = [
        (family, dim, secrets.randbits(64))
        for _, family, dim in itertools.product(range(count), suite.families, suite.dims)
    ]
    rows = _run_cells(spec, run, spaces, "fresh instances", jobs)
    fresh = _by_stratum(
        (space_of(row), (row["loss"], row["precision"], row["regret"])) for row in rows
    )
    recorded = checked.cells[run.track][list(Score._fields[:3])].tolist()
    public = _by_stratum(zip(spaces_of(suite), recorded, strict=True))
    evidence = public_advantage(public, fresh)
    if evidence.p < FALSE_ALARMS / len(checked.current):
        before, now = (
            np.vstack([sample[stratum] for stratum in evidence.strata]).mean(axis=0)
            for sample in (public, fresh)
        )
        raise InputError(
            f"on {run.label}, it scores significantly worse on fresh instances than on the public "
            f"ones. On {evidence.where}, loss goes from {before[0]:.3f} to {now[0]:.3f} and "
            f"precision from {before[1]:.2f} to {now[1]:.2f} (p = {evidence.p:.1g}, by "
            f"{evidence.measure})"
        )


def _by_stratum(cells: Iterable[tuple[SpaceKey, tuple[float, ...]]]) -> Sample:
    strata = defaultdict(list)
    for (family, dim, _), scores in cells:
        strata[family, dim].append(scores)
    # Rounded, so that the last digits of another machine's arithmetic break no tie.
    return {stratum: np.round(scores, 9) for stratum, scores in strata.items()}


def _run_cells(spec: str, run: Run, spaces: list[SpaceKey], what: str, jobs: int) -> list[Row]:
    plan = make_plan(
        [spec], suite=run.suite, budget_per_dim=run.budget_per_dim, seed=SEED, timeout=TIMEOUT
    )
    method = next(iter(plan.methods))
    batches = ([Cell(*space, run.budget_per_dim, method)] for space in spaces)
    console = Console(stderr=True)
    with contextlib.closing(run_locally(plan.portable(), batches, jobs)) as rows:
        shown = track(
            rows,
            f"{run.label}, {what}",
            total=len(spaces),
            console=console,
            transient=True,
            disable=not console.is_terminal,
        )
        return list(shown)
