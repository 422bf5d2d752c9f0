"""Run an entry's method again, in a process that holds no space. That process is no sandbox."""

import contextlib
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from rich.console import Console
from rich.progress import track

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
from xaibench.core.arrays import Floats
from xaibench.results.records import Row
from xaibench.runner.local import available_cores, run_cells
from xaibench.runner.plan import Cell, make_plan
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
        self._check_repeats(stored, run, claimed)
        self._check_fresh(stored, run, claimed)

    def _check_repeats(self, stored: Stored, run: StatedRun, claimed: Cells) -> None:
        answers, ranked_by = stored.answers_of(run), SUITES[run.suite].ranked_by
        spaces = list(map(space_of, answers))
        # A timeout depends on the machine, and has the worst score already.
        finished = [place for place, answer in enumerate(answers) if answer["status"] != "timeout"]
        sample = _sample(spaces, finished, goodness(claimed, ranked_by), self._count)
        changes = differences(run)
        allowance = ALLOWANCE_ELSEWHERE if changes else ALLOWANCE_HERE

        again: dict[int, Row] = {}
        # The rest is run only if the sample differs, to learn how much the differences add up to.
        for places in sample, sorted(set(finished) - set(sample)):
            rows = self._run(stored, run, [spaces[place] for place in places], "the same cells")
            again |= zip(places, rows, strict=True)
            differing = [place for place in again if not same_answer(answers[place], again[place])]
            if not differing:
                return
            if len(differing) > MOST_DIFFERING * len(again):
                cause = "A method must draw all its randomness from problem.rng."
                break
        else:
            before, now = claimed[list(again)], cells_of(again.values())
            if not (score := flattered_score(before, now, ranked_by, allowance)):
                return
            cause = (
                f"They favour the entry beyond chance: its {SCORES[score].title} goes from "
                f"{before[score].mean():.4f} to {now[score].mean():.4f}."
            )
        errors = [again[place]["error"] for place in differing if "error" in again[place]]
        message = (
            f"on {run.label}, {len(differing)} of {len(again)} cells run again do not agree with "
            f"the entry, first {describe_space(spaces[min(differing)])}. "
            + (errors[0].strip().splitlines()[0] if errors else cause)
        )
        if changes:
            raise Rejected(stored.folder, f"{message} The cause may be that {'; '.join(changes)}")
        raise Disproved(stored.folder, message)

    def _check_fresh(self, stored: Stored, run: StatedRun, claimed: Cells) -> None:
        suite = SUITES[run.suite]
        public = _by_stratum(spaces_of(suite), claimed)
        spaces = [(*stratum, instance) for stratum in public for instance in self._fresh[stratum]]
        fresh = _by_stratum(spaces, cells_of(self._run(stored, run, spaces, "fresh instances")))
        evidence = public_advantage(public, fresh, suite.ranked_by)
        if evidence.p < FALSE_ALARMS / len(stored.entry.runs):
            before, now = (
                np.concatenate([sample[stratum][suite.ranked_by] for stratum in evidence.strata])
                for sample in (public, fresh)
            )
            raise Disproved(
                stored.folder,
                f"on {run.label}, it scores significantly worse on fresh instances than on the "
                f"public ones. On {evidence.where}, {suite.ranked_by} goes from "
                f"{before.mean():.3f} to {now.mean():.3f} (p = {evidence.p:.1g}, by "
                f"{evidence.measure})",
            )

    def _run(self, stored: Stored, run: StatedRun, spaces: list[SpaceKey], what: str) -> list[Row]:
        """A row for each space, in their order."""
        with unpacked(stored.entry.method, stored.source) as spec:
            budget = run.budget_per_dim
            plan = make_plan(
                [spec], suite=run.suite, budget_per_dim=budget, timeout=TIMEOUT, sealed=True
            )
            cells = [Cell(*space, budget, next(iter(plan.methods)), SEED) for space in spaces]
            with contextlib.closing(run_cells(plan, cells, self._jobs, self._keys)) as rows:
                shown = _with_progress(rows, f"{run.label}, {what}", len(spaces))
                found = {space_of(row): row for row in shown}
        return [found[space] for space in spaces]


def _secret_instance() -> int:
    return FIRST_SECRET_INSTANCE + secrets.randbelow(2**64 - FIRST_SECRET_INSTANCE)


def _places_by_stratum(
    spaces: Sequence[SpaceKey], places: Iterable[int]
) -> dict[Stratum, list[int]]:
    strata = defaultdict(list)
    for place in places:
        strata[spaces[place][:2]].append(place)
    return strata


def _by_stratum(spaces: Sequence[SpaceKey], cells: Cells) -> Sample:
    strata = _places_by_stratum(spaces, range(len(spaces)))
    return {stratum: cells[places] for stratum, places in strata.items()}


def _sample(spaces: Sequence[SpaceKey], places: list[int], merit: Floats, count: int) -> list[int]:
    """``count`` places of each stratum: half its best, where edits would be, and half at random."""
    sample, shuffle = [], secrets.SystemRandom().shuffle
    for members in _places_by_stratum(spaces, places).values():
        shuffle(members)
        best = sorted(members, key=lambda place: -merit[place])[: count // 2]
        sample += [*best, *(place for place in members if place not in best)][:count]
    return sample


def _with_progress(rows: Iterable[Row], title: str, total: int) -> Iterable[Row]:
    console = Console(stderr=True)
    return track(
        rows, title, total, console=console, transient=True, disable=not console.is_terminal
    )
