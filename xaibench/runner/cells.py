"""The steps of a cell, in the process that runs its method: build, attempt and judge."""

import bdb
import contextlib
import hashlib
import importlib
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.errors import InputError, WrongKey
from xaibench.core.ground_truth import KnownKey
from xaibench.core.model import Access
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.core.space import Space
from xaibench.results.records import MODEL_SUITE, Row, score_fields
from xaibench.runner.attempt import Attempt, attempt, no_progress_bars, seed_globals
from xaibench.runner.failures import Stopped, describe, is_disk_full
from xaibench.runner.loaded import ImportWatcher, Loaded
from xaibench.runner.plan import Cell, Plan, SpaceName
from xaibench.runner.plugins import Function, Plugin
from xaibench.runner.sealed import SealedMethod
from xaibench.scoring.score import score
from xaibench.scoring.scores import FAILED
from xaibench.spaces.registry import build_space

_WARM_UP_INSTANCE = 1000
# A key that takes less than this is as quick to work out again as to send.
_SLOW_KEY_SECONDS = 0.003


class CellRunner:
    """Runs the cells of one method, and keeps the last space that it built.

    Args:
        scratch: A folder for copies of the user's files.
        here: Whether this is the user's own process, where Ctrl-C and a debugger end the run.
    """

    def __init__(self, plan: Plan, method: str, scratch: Path, *, here: bool = False) -> None:
        self._plan, self._plugin, self._scratch = plan, plan.methods[method], scratch
        self._interrupts = (KeyboardInterrupt, bdb.BdbQuit) if here else ()
        self._method: Function | SealedMethod | None = None
        self._families: dict[str, Function] = {}
        self._built: SpaceName | None = None
        self._watcher = ImportWatcher()

    def build(self, cell: Cell, key: KnownKey | None) -> KnownKey | None:
        """Build a cell's space and its key. Return the key if it is new and took a while."""
        if cell.space == self._built:
            return None
        self._built, plugin = None, self._plan.families[cell.family]
        if cell.family not in self._families:
            self._families[cell.family] = self._load(plugin)
        seed_globals(_global_seed(*cell.space))
        with self._blaming_family(cell), plugin.active():
            space = self._families[cell.family](cell.dim, cell.instance)
            if not isinstance(space, Space) or space.dim != cell.dim:
                raise InputError(
                    f"A family must return an xb.Space of {cell.dim} features, not {space!r}."
                )
            _ask_everything(space, [space.source] if plugin.built_in else space.background[:2])
            start = time.perf_counter()
            if key:
                space.ground_truth.recall(key)
            if len(space.truth()):
                space.ground_truth.with_ties()
            slow = time.perf_counter() - start > _SLOW_KEY_SECONDS
        self.space, self._built = space, cell.space
        return space.ground_truth.known() if slow and not key else None

    def load(self) -> None:
        if self._plan.sealed and not self._plugin.reads_key:
            if self._plugin.sources:
                self._plugin.sources.settle(self._scratch)
            self._method = SealedMethod(self._plugin, _global_seed())
        else:
            self._method = self._load(self._plugin)

    def warm_up(self, cell: Cell) -> None:
        """Call the method on a small space like the one just built, so that it compiles."""
        dim = min(cell.dim, 8)
        space = _small_space(dim, self.space.access, self.space.max_order)
        budget = min(cell.budget_per_dim, 100)
        self._attempt(Cell("", dim, _WARM_UP_INSTANCE, budget, cell.method), space)

    def attempt(self, cell: Cell) -> tuple[Attempt, Loaded]:
        """Call the method on the space just built. Also report the code that is newly loaded."""
        family = self._plan.families[cell.family]
        with family.active():
            made = self._attempt(cell, self.space)
        loaded = self._watcher.report()
        for sources in filter(None, (family.sources, self._plugin.sources)):
            loaded["files"] = {sources.original(file): v for file, v in loaded["files"].items()}
        return made, loaded

    def judge(self, cell: Cell, made: Attempt) -> Row | None:
        """Score an attempt on the space just built. A space that is left out has no row."""
        space, settings, scores = self.space, self._plan.settings, FAILED
        with self._blaming_family(cell), self._plan.families[cell.family].active():
            if not self._counts(space):
                return None
            if made["status"] == "ok":
                scores = score(space, Ranking(made["clusters"], made.get("distances")))
            order = int(np.count_nonzero(space.truth().clusters[0]))
        row = Row(
            method=cell.method,
            kind=self._plugin.kind or made.get("kind"),
            suite=settings.suite,
            revision=settings.revision,
            family=cell.family,
            dim=cell.dim,
            instance=cell.instance,
            seed=cell.seed,
            budget_per_dim=cell.budget_per_dim,
            budget=cell.budget,
            access=space.access,
            exact=space.exact,
            max_order=space.max_order,
            order=order,
            status=made["status"],
            **score_fields(scores),  # type: ignore[typeddict-item]
            queries=made["queries"],
            seconds=round(made["seconds"], 6),
            clusters=made["clusters"] if made["status"] == "ok" else [],
        )
        if made["status"] != "ok":
            row["error"] = made.get("error", made["status"])
        return row

    def _counts(self, space: Space) -> bool:
        """Only a row of the user's data may have no flip: scoring refuses any other such space."""
        return self._plan.settings.suite != MODEL_SUITE or len(space.truth()) > 0

    def _attempt(self, cell: Cell, space: Space) -> Attempt:
        global_seed = _global_seed(cell.seed, *cell.space, cell.budget)
        method = self._method
        assert method is not None
        if isinstance(method, SealedMethod):
            return method.attempt(space, cell.budget, cell.seed, global_seed)
        problem = space.problem(cell.budget, cell.seed)
        call: Callable[[Problem], object] = (
            (lambda _: method(space)) if self._plugin.reads_key else method
        )
        with self._plugin.active(), self._quiet():
            try:
                made = attempt(call, problem, global_seed, self._ends_run)
            except OSError as error:
                raise Stopped(f"{cell.method} cannot write: {error.strerror}.") from None
            self._watcher.look()
        return made

    def _ends_run(self, error: BaseException) -> bool:
        return isinstance(error, self._interrupts) or is_disk_full(error)

    def _quiet(self) -> contextlib.AbstractContextManager[None]:
        return no_progress_bars() if self._plan.quiet else contextlib.nullcontext()

    def _load(self, plugin: Plugin) -> Function:
        if plugin.sources:
            plugin.sources.settle(self._scratch)
        seed_globals(_global_seed())  # What a file draws as it is imported must never vary.
        with self._quiet():
            function = plugin.load()
        with plugin.active():
            self._watcher.look()
        return function

    @contextlib.contextmanager
    def _blaming_family(self, cell: Cell) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            if isinstance(error, OSError) and is_disk_full(error):
                raise Stopped(f"Cannot write: {error.strerror}.") from None
            raise broken_space(cell, describe(error), type(error)) from error


def broken_space(cell: Cell, reason: str, cause: type = Exception) -> InputError:
    """This ends the run, as it would be unfair to count it against a method."""
    fault = "has a wrong key for" if issubclass(cause, WrongKey) else "cannot build"
    return InputError(
        f"The family {cell.family} {fault} instance {cell.instance} at d = {cell.dim}. {reason}"
    )


def load_shared_code(libraries: Iterable[str]) -> None:
    """Import and compile what the cells of every method need."""
    for name in libraries:
        importlib.import_module(name)
    space = _small_space(4, "labels", 4)
    problem = space.problem(len(space.background))
    problem.predict(problem.background)
    problem.flips_seen()
    score(space, space.truth())
    ImportWatcher().look()


def _small_space(dim: int, access: Access, max_order: int) -> Space:
    family = "sphere" if access == "gradients" else "funnel"
    whole = build_space(family, dim, _WARM_UP_INSTANCE, access)
    limited = partial(Space, label=whole.label, black_box=whole.black_box)
    return limited(whole.source, whole.scale, max_order=max_order, answer_key=whole.answer_key)


def _ask_everything(space: Space, sample: ArrayLike) -> None:
    """A model's first answer may be slow, or may fail. Neither is to be charged to a method."""
    rows = np.array(sample)
    space.predict(rows)
    space.predict_proba(rows)
    if space.black_box.gradients:
        space.black_box.gradients(rows)


def _global_seed(*parts: object) -> int:
    """A seed for the global generators, by a hash that hides the instance."""
    return int.from_bytes(hashlib.sha256(ascii(parts).encode()).digest()[:4])
