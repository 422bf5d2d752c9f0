"""One call of a method, and what came of it."""

import contextlib
import random
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any, NotRequired

import numpy as np
from typing_extensions import TypedDict

from xaibench.core.errors import BudgetExhausted, InvalidAnswer
from xaibench.core.kinds import Kind
from xaibench.core.limits import DEFAULT_K
from xaibench.core.problem import Problem
from xaibench.core.ranking import check_answer
from xaibench.results.records import Status
from xaibench.runner.failures import describe


class Attempt(TypedDict):
    """A cell before it is scored, in a form that JSON can carry."""

    status: Status
    queries: int
    seconds: float
    clusters: list[str]
    distances: NotRequired[list[float]]
    kind: NotRequired[Kind]
    error: NotRequired[str]


def attempt(
    method: Callable[[Problem], object],
    problem: Problem,
    global_seed: int,
    ends_run: Callable[[BaseException], bool] = lambda _: False,
) -> Attempt:
    """Call a method. Whatever it raises is its own failure, unless ``ends_run`` says otherwise."""
    dim, max_order, budget = problem.dim, problem.max_order, problem.budget
    seed_globals(global_seed)
    made = Attempt(status="ok", queries=0, seconds=0, clusters=[])
    start = time.perf_counter()
    try:
        answer = check_answer(method(problem), dim, max_order)
    except BaseException as error:
        if ends_run(error):
            raise
        made["status"], made["error"] = _status(error), describe(error)
    else:
        made["clusters"] = answer.strings[:DEFAULT_K]
        if answer.distances is not None:
            made["distances"] = answer.distances[:DEFAULT_K].tolist()
        # A bare empty ranking has the default kind, which says nothing about the method.
        if len(answer) or answer.kind != "search":
            made["kind"] = answer.kind
    made["seconds"], made["queries"] = time.perf_counter() - start, budget - problem.remaining
    return made


def seed_globals(seed: int) -> None:
    """Seed the generators that users' code may draw from."""
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


@contextlib.contextmanager
def no_progress_bars() -> Iterator[None]:
    """Switch off tqdm's bars. Its own setting for that gives way to a library's arguments."""
    from tqdm import tqdm

    original = vars(tqdm)["__init__"]

    def disabled(bar: Any, *arguments: Any, **options: Any) -> None:
        original.__get__(bar)(*arguments, **options | {"disable": True})

    tqdm.__init__ = disabled
    try:
        yield
    finally:
        tqdm.__init__ = original


def _status(error: BaseException) -> Status:
    if isinstance(error, BudgetExhausted):
        return "over-budget"
    return "invalid" if isinstance(error, InvalidAnswer) else "error"
