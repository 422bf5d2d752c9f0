"""Run an entry's method again, in a process that holds no space. That process is no sandbox."""

import contextlib
import itertools
import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from xaibench.board.answers import SpaceKey, describe_space, space_of, spaces_of
from xaibench.board.checked import Cells, cells_of
from xaibench.board.code import unpacked
from xaibench.board.documents import Rejected
from xaibench.board.entry import SEED, TIMEOUT, StatedRun
from xaibench.board.folder import Stored
from xaibench.board.machine import differences
from xaibench.board.permutation import Sample, Stratum, goodness, public_advantage
from xaibench.board.repeats import (
    ALLOWANCE_ELSEWHERE,
    ALLOWANCE_HERE,
    MOST_DIFFERING,
    flattered_score,
    same_answer,
)
from xaibench.results.records import Row
from xaibench.runner.local import available_cores, run_cells
from xaibench.runner.plan import Cell, make_plan
from xaibench.runner.progress import progress_bar
from xaibench.runner.worker import Keys
from xaibench.scoring.scores import SCORES
from xaibench.spaces.generated import FIRST_SECRET_INSTANCE
from xaibench.spaces.suites import SUITES

# The most that the fresh instances may wrongly fail an honest entry, over all its runs.
FALSE_ALARMS = 1e-4


class Disproved(Rejected):
    """A run failed its rerun, and no difference between machines can be the cause."""


class Rerunner:
    """Tests runs on a set of fresh instances that it draws once, so that they share the keys.

    Args:
        count: How many fresh instances, and how many public ones, of each family and dimension.
    """

    def __init__(self, count: int, jobs: int | None) -> None:
        self._count, self._jobs = count, jobs or available_cores()
        self._keys: Keys = {}
        self._fresh: dict[Stratum, list[int]] = defaultdict(
            lambda: [_secret_instance() for _ in range(count)]
        )

    def check(self, stored: Stored, run: StatedRun, claimed: Cells) -> None:
        """Raise ``Rejected`` unless a run repeats, and holds up on fresh instances.

        Raises:
            InputError: If the method cannot be run here, which is no verdict on the entry.
        """
        suite, answers = SUITES[run.suite], stored.answers_of(run)
        # A timeout depends on the machine, and has the worst score already.
        finished = {space_of(a): a for a in answers if a["status"] != "timeout"}
        merits = dict(zip(spaces_of(suite), goodness(claimed, suite.ranked_by), strict=True))
        sample = _sample({space: merits[space] for space in finished}, self._count)
        strata = itertools.product(suite.families, suite.dims)
        fresh = [(*stratum, instance) for stratum in strata for instance in self._fresh[stratum]]

        rows = self._run(stored, run, [*sample, *fresh])
        again = rows[: len(sample)]
        differing = sum(not same_answer(finished[space_of(row)], row) for row in again)
        if 0 < differing <= MOST_DIFFERING * len(again):
            # Only the whole run can show what a few differences add up to.
            again += self._run(stored, run, sorted(finished.keys() - sample))
        _check_repeats(stored, run, claimed, again)
        _check_fresh(stored, run, claimed, rows[len(sample) :])

    def _run(self, stored: Stored, run: StatedRun, spaces: list[SpaceKey]) -> list[Row]:
        """A row for each space, in their order."""
        if not spaces:
            return []
        with unpacked(stored.entry.method, stored.source) as spec:
            budget = run.budget_per_dim
            plan = make_plan(
                [spec], suite=run.suite, budget_per_dim=budget, timeout=TIMEOUT, sealed=True
            )
            cells = [Cell(*space, budget, next(iter(plan.methods)), SEED) for space in spaces]
            found = {}
            with (
                contextlib.closing(run_cells(plan, cells, self._jobs, self._keys)) as rows,
                progress_bar(len(spaces)) as update,
            ):
                for row in rows:
                    found[space_of(row)] = row
                    update(len(found), f"{stored.entry.name}, {run.label}")
        return [found[space] for space in spaces]


def _check_repeats(stored: Stored, run: StatedRun, claimed: Cells, again: list[Row]) -> None:
    answers, changes = stored.answers_of(run), differences(run)
    place_of = {space_of(answer): place for place, answer in enumerate(answers)}
    differing = [row for row in again if not same_answer(answers[place_of[space_of(row)]], row)]
    before, now = claimed[[place_of[space_of(row)] for row in again]], cells_of(again)
    allowance = ALLOWANCE_ELSEWHERE if changes else ALLOWANCE_HERE
    if len(differing) > MOST_DIFFERING * len(again):
        cause = "A method must draw all its randomness from problem.rng."
    elif score := flattered_score(before, now, SUITES[run.suite].ranked_by, allowance):
        cause = (
            f"They favour the entry beyond chance: its {SCORES[score].title} goes from "
            f"{before[score].mean():.4f} to {now[score].mean():.4f}."
        )
    else:
        return
    errors = [row["error"].strip().splitlines()[0] for row in differing if "error" in row]
    message = (
        f"on {run.label}, {len(differing)} of {len(again)} cells run again do not agree with the "
        f"entry, first {describe_space(min(map(space_of, differing)))}. {[*errors, cause][0]}"
    )
    if changes:
        raise Rejected(stored.folder, f"{message} The cause may be that {'; '.join(changes)}")
    raise Disproved(stored.folder, message)


def _check_fresh(stored: Stored, run: StatedRun, claimed: Cells, rows: list[Row]) -> None:
    suite = SUITES[run.suite]
    public = _by_stratum(spaces_of(suite), claimed)
    fresh = _by_stratum(list(map(space_of, rows)), cells_of(rows))
    evidence = public_advantage(public, fresh, suite.ranked_by)
    if evidence.p < FALSE_ALARMS / len(stored.entry.runs):
        before, now = (
            np.concatenate([cells[stratum][suite.ranked_by] for stratum in evidence.strata]).mean()
            for cells in (public, fresh)
        )
        raise Disproved(
            stored.folder,
            f"on {run.label}, it scores significantly worse on fresh instances than on the public "
            f"ones. On {evidence.where}, {suite.ranked_by} goes from {before:.3f} to {now:.3f} "
            f"(p = {evidence.p:.1g}, by {evidence.measure})",
        )


def _secret_instance() -> int:
    return FIRST_SECRET_INSTANCE + secrets.randbelow(2**64 - FIRST_SECRET_INSTANCE)


def _by_stratum(spaces: Sequence[SpaceKey], cells: Cells) -> Sample:
    places = defaultdict(list)
    for place, (family, dim, _) in enumerate(spaces):
        places[family, dim].append(place)
    return {stratum: cells[own] for stratum, own in places.items()}


def _sample(merits: Mapping[SpaceKey, float], count: int) -> list[SpaceKey]:
    """``count`` spaces of each stratum: half its best, where edits would be, and half at random."""
    sample = []
    for _, group in itertools.groupby(merits, key=lambda space: space[:2]):
        secrets.SystemRandom().shuffle(spaces := list(group))
        best = sorted(spaces, key=merits.__getitem__, reverse=True)[: count // 2]
        sample += [*best, *(space for space in spaces if space not in best)][:count]
    return sample
