"""Run and score cells in this process."""

import bdb
import hashlib
import random
import sys
import time
from collections.abc import Generator, Iterator

import numpy as np
from threadpoolctl import threadpool_limits

from xaibench.core.errors import BudgetExhausted, InputError, InvalidAnswer
from xaibench.core.limits import DEFAULT_K
from xaibench.core.ranking import Ranking, check_answer
from xaibench.core.space import Space
from xaibench.results.kinds import built_in_kind
from xaibench.results.records import Row, Status, score_fields
from xaibench.runner.failures import describe
from xaibench.runner.plan import Cell, Plan
from xaibench.runner.plugins import Function, Plugin
from xaibench.scoring.score import score
from xaibench.scoring.scores import FAILED
from xaibench.spaces.registry import make_space

_WARM_UP_INSTANCE = 1000


class CellRunner:
    """Keeps the methods that it has loaded, and the last space that it built."""

    def __init__(self, plan: Plan, *, in_worker: bool) -> None:
        self._plan = plan
        # In the user's own process these come from the user, and must end the run.
        self._interrupts = () if in_worker else (KeyboardInterrupt, bdb.BdbQuit)
        self._loaded: dict[int, Function] = {}
        self._last: tuple[tuple[str, int, int], Space] | None = None

    def load(self, method: str) -> None:
        self._function(self._plan.methods[method])

    def warm_up(self, method: str) -> None:
        """Call a method on a small space outside the suites, so that it imports and compiles."""
        settings = self._plan.settings
        dim = min(settings.dims[0], 8)
        space = make_space("funnel", dim, _WARM_UP_INSTANCE, soft=settings.access != "labels")
        budget_per_dim = min(settings.budget_per_dim[-1], 100)
        self._attempt(Cell("funnel", dim, _WARM_UP_INSTANCE, budget_per_dim, method), space)

    def build(self, cell: Cell) -> int:
        """Build a cell's space, and return the order of its nearest cluster."""
        return int(np.count_nonzero(self._space(cell).truth().clusters[0]))

    def run(self, cell: Cell) -> Row:
        space = self._space(cell)
        with self._plan.families[cell.family].active():
            answer, queries, seconds = self._attempt(cell, space)
            row = failed_row(self._plan, cell, self.build(cell), seconds)
            row["queries"], row["access"] = queries, space.access
            row["exact"], row["max_order"] = space.exact, space.max_order
            if isinstance(answer, Ranking):
                row.update(score_fields(score(space, answer)))
                row["status"], row["clusters"] = "ok", answer.strings[:DEFAULT_K]
            else:
                row["status"], row["error"] = answer
        return row

    def _attempt(self, cell: Cell, space: Space) -> tuple[Ranking | tuple[Status, str], int, float]:
        """The answer or the failure, the queries and the seconds."""
        plugin = self._plan.methods[cell.method]
        method = self._function(plugin)
        problem = space.problem(cell.budget, cell.seed)
        answer: Ranking | tuple[Status, str]
        _seed_globals(cell.seed, *cell.space, cell.budget)
        with plugin.active():
            start = time.perf_counter()
            try:
                answer = check_answer(method(problem), cell.dim, space.max_order)
            except self._interrupts:
                raise
            except BudgetExhausted as error:
                answer = "over-budget", describe(error)
            except InvalidAnswer as error:
                answer = "invalid", describe(error)
            except BaseException as error:
                answer = "error", describe(error)
            seconds = time.perf_counter() - start
        return answer, cell.budget - problem.remaining, seconds

    def _function(self, plugin: Plugin) -> Function:
        if id(plugin) not in self._loaded:
            _seed_globals()  # What a file draws as it is imported must be the same in every worker.
            self._loaded[id(plugin)] = plugin.load()
        return self._loaded[id(plugin)]

    def _space(self, cell: Cell) -> Space:
        if self._last is None or self._last[0] != cell.space:
            plugin = self._plan.families[cell.family]
            family = self._function(plugin)
            _seed_globals(*cell.space)
            try:
                with plugin.active():
                    self._last = cell.space, _ready(family(cell.dim, cell.instance), cell.dim)
            except (Exception, SystemExit) as error:
                raise broken_space(cell, describe(error)) from error
        return self._last[1]


def failed_row(plan: Plan, cell: Cell, order: int, seconds: float) -> Row:
    """The row of a cell that gave no answer. Until more is known, it is charged its budget."""
    return Row(
        method=cell.method,
        kind=built_in_kind(plan.methods[cell.method].spec),
        suite=plan.settings.suite,
        revision=plan.settings.revision,
        family=cell.family,
        dim=cell.dim,
        instance=cell.instance,
        seed=cell.seed,
        budget_per_dim=cell.budget_per_dim,
        budget=cell.budget,
        access=plan.settings.access,
        exact=True,
        max_order=cell.dim,
        order=order,
        status="error",
        **score_fields(FAILED),
        queries=cell.budget,
        seconds=round(seconds, 6),
        clusters=[],
    )


def broken_space(cell: Cell, reason: str) -> InputError:
    """This ends the run, as it would be unfair to count it against a method."""
    return InputError(
        f"The family {cell.family} cannot build instance {cell.instance} at d = {cell.dim}. "
        f"{reason}"
    )


def run_here(plan: Plan, batches: Iterator[list[Cell]]) -> Generator[Row, None, None]:
    """Run cells in the caller's process, where a debugger can reach them. Nothing limits time."""
    runner = CellRunner(plan, in_worker=False)
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        for method in plan.methods:
            runner.load(method)
        with threadpool_limits(1):
            for batch in batches:
                yield from map(runner.run, batch)
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


def _ready(space: object, dim: int) -> Space:
    """Check a space, and do now the work that would be charged to the first method to use it."""
    if not isinstance(space, Space) or space.dim != dim:
        raise InputError(f"A family must return an xb.Space of {dim} features, not {space!r}.")
    space.predict(space.background[:2])
    space.predict_proba(space.background[:2])
    score(space, space.truth())
    return space


def _seed_globals(*key: object) -> None:
    """Seed the generators that users' code draws from, by a hash that hides the instance."""
    seed = int.from_bytes(hashlib.sha256(ascii(key).encode()).digest()[:4])
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)
