"""Try a method against the contract, on a few spaces outside the suites."""

import math
from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.clusters import as_clusters, directions
from xaibench.core.errors import InputError
from xaibench.core.meter import NO_GRADIENTS
from xaibench.core.model import ACCESS, Access, covers
from xaibench.results.records import REFERENCE, Row
from xaibench.runner.check_report import Finding, Report, Verdict
from xaibench.runner.check_spaces import (
    BUDGET,
    DIM,
    INSTANCES,
    MAX_ORDER,
    PLANES,
    plane_name,
    trial_plan,
)
from xaibench.runner.importing import refuse_run_on_import
from xaibench.runner.plan import Cell
from xaibench.runner.plugins import Given
from xaibench.runner.worker import Worker
from xaibench.spaces.registry import make_space

# The mean cosine between an answer and the truth is about 0.9 for a linear surrogate, and within
# 0.15 of 0 for a guess.
_CLEAR_COSINE = 0.3
_SCALE_MARGIN = 0.1
_ADVICE = {
    "invalid": "The answer is not a valid ranking.",
    "over-budget": "It spends more than its budget.",
    "timeout": "It ran out of time. If it is only slow, raise the timeout.",
    "error": "It failed.",
}
_REPEATS = "repeats itself under the same seed"
_DIRECTION = "points the right way, for either label"
_UNITS = "follows the features' units"
_WORST_FIRST: tuple[Verdict, ...] = ("fault", "warning", "ok", "skipped")


def check(method: Given, *, timeout: float = 60) -> Report:
    """Look for the usual mistakes in a method, such as a reversed sign or an overspent budget.

    The method is tried with labels, with probabilities and with gradients. It is no fault to need
    one of the last two.

    Args:
        method: A function, or anything else that ``xb.run`` takes as its methods.
        timeout: The seconds that one call may take.

    Example:
        >>> def backwards(problem):
        ...     slopes = problem.gradient(problem.source)
        ...     return xb.Ranking.from_slopes(problem, -slopes)
        >>> [fault.test for fault in xb.check(backwards).faults]
        ['points the right way, for either label']
    """
    refuse_run_on_import()
    nameless = callable(method) and getattr(method, "__name__", "<lambda>") == "<lambda>"
    plan = trial_plan({"method": method} if nameless else method, timeout)
    for plugin in plan.methods.values():
        if plugin.reads_key:
            raise InputError(f"{plugin.spec} is made from the key: it is no method to check.")
    findings: list[Finding] = []
    with Worker(plan.portable(), {}) as worker:
        for name in [name for name in plan.methods if name != REFERENCE] or [REFERENCE]:
            levels = [access for access in ACCESS if covers(access, plan.methods[name].needs)]
            findings += _merged({at: list(_Trial(worker, name, at).findings()) for at in levels})
    return Report(findings)


def _merged(by_access: dict[Access, list[Finding]]) -> Iterator[Finding]:
    """The worst finding of each test, saying at which levels of access it was made."""
    tests: dict[str, dict[Access, Finding]] = {}
    for access, findings in by_access.items():
        for finding in findings:
            tests.setdefault(finding.test, {})[access] = finding
    for found in tests.values():
        worst = min(found.values(), key=lambda finding: _WORST_FIRST.index(finding.verdict))
        levels = [access for access in found if found[access].verdict == worst.verdict]
        if len(levels) < len(ACCESS) and worst.verdict != "skipped":
            where = f"with {' or '.join(levels)}"
            ok = ", ".join(filter(None, [where, worst.detail]))
            bad = f"{where.capitalize()}: {worst.detail}"
            sound = [access for access in found if found[access].verdict == "ok"]
            if worst.verdict == "fault" and sound and covers(sound[0], levels[-1]):
                bad += f'\nIf it needs more, say so: method.needs = "{sound[0]}"'
            worst = worst._replace(detail=ok if worst.verdict == "ok" else bad)
        yield worst


class _Trial:
    """The tests of one method at one level of access."""

    def __init__(self, worker: Worker, method: str, access: Access) -> None:
        self._worker, self._method, self._access = worker, method, access

    def findings(self) -> Iterator[Finding]:
        finding = partial(Finding, self._method)
        plain = f"answers at d = {DIM}"
        rows = {
            "answers at d = 2": self._run("curved", dim=2),
            plain: self._run("curved"),
            "answers at d = 128": self._run("curved", dim=128),
            f"answers on a budget of {DIM} rows": self._run("curved", budget=1),
            f"keeps to a max_order of {MAX_ORDER}": self._run("limited"),
        }
        if self._access != "gradients" and NO_GRADIENTS in rows[plain].get("error", ""):
            return
        yield from (_outcome(test, row) for test, row in rows.items())
        if rows[plain]["status"] != "ok":
            yield from (finding(test, "skipped") for test in (_REPEATS, _DIRECTION, _UNITS))
            return

        planes: dict[str, list[Row]] = {variant: [] for variant in PLANES}
        for variant, done in planes.items():
            for instance in INSTANCES:
                done.append(row := self._run(variant, instance=instance))
                if row["status"] != "ok":
                    yield _outcome(f"answers on a {variant}", row)
                    return
        by_label = [[planes[plane_name(label, own)] for label in (0, 1)] for own in (False, True)]
        yield finding(_REPEATS, *self._repeatability([rows[plain], *by_label[1][0]]))
        if not any(row["clusters"] for done in planes.values() for row in done):
            # Silence is right where there is nothing to see, but not once it is given everything.
            verdict: Verdict = "warning" if self._access == "gradients" else "skipped"
            yield finding(_DIRECTION, verdict, "It answers nothing, even on a linear model.")
            return
        yield (direction := finding(_DIRECTION, *_direction(by_label[0])))
        if direction.verdict == "ok":
            yield finding(_UNITS, *_units(*by_label))

    def _run(
        self, variant: str, dim: int = DIM, instance: int = INSTANCES[0], budget: int = BUDGET
    ) -> Row:
        return self._row(Cell(f"{variant}, {self._access}", dim, instance, budget, self._method))

    def _row(self, cell: Cell) -> Row:
        row = self._worker.run(cell).row
        assert row
        return row

    def _repeatability(self, rows: list[Row]) -> tuple[Verdict, str]:
        for row in rows:
            again = self._row(Cell.of(row))
            if (again["clusters"], again["queries"]) != (row["clusters"], row["queries"]):
                return "fault", (
                    "The same problem gave two results. Draw from problem.rng rather than an "
                    "unseeded generator, seed libraries from it, and keep no state between calls."
                )
        return "ok", ""


def _outcome(test: str, row: Row) -> Finding:
    if row["status"] != "ok":
        return Finding(row["method"], test, "fault", f"{_ADVICE[row['status']]}\n{row['error']}")
    used = f"{row['queries']:,} of {row['budget']:,} queries, {row['seconds']:.2f} s"
    return Finding(row["method"], test, "ok", used)


def _direction(by_label: list[list[Row]]) -> tuple[Verdict, str]:
    """Judge the answers to linear models in plain units, where the source has each label."""
    worse, better = sorted(_cosines(rows).mean() for rows in by_label)
    signs = {sign for row in by_label[0] for cluster in row["clusters"] for sign in cluster}
    if len(signs - {"0"}) == 1:
        return "fault", (
            "Its answers move every feature the same way, so the signs are lost. For unsigned "
            "values use Ranking.from_importances."
        )
    if better < -_CLEAR_COSINE:
        return "fault", (
            "Its answers point the wrong way, away from the boundary. A cluster is the move that "
            "flips the label, and slopes are those of P(class 1): check the sign and the class."
        )
    if worse < -_CLEAR_COSINE or (better > 2 * _CLEAR_COSINE and worse < _CLEAR_COSINE):
        return "fault", (
            "It ignores problem.label: it is right for one label only. A row flips when its label "
            "differs from problem.label. Ranking.from_slopes sees to this, so give it the slopes "
            "of P(class 1) whatever the label."
        )
    if worse < _CLEAR_COSINE:
        return "warning", (
            "On a linear model its answers are little better than a guess, so its signs and units "
            "cannot be checked. If it gives SHAP-like values, use Ranking.from_attributions."
        )
    return "ok", ""


def _units(plain: list[list[Row]], own: list[list[Row]]) -> tuple[Verdict, str]:
    """Judge how much of its alignment a method loses when the features get units and an origin."""
    lost = np.mean([_cosines(a) - _cosines(b) for a, b in zip(plain, own, strict=True)], axis=0)
    if lost.mean() <= max(_SCALE_MARGIN, 3 * lost.std(ddof=1) / math.sqrt(len(lost))):
        return "ok", ""
    return "fault", (
        "It ignores problem.scale or problem.source: it does much worse once features have units. "
        "Query at problem.source + problem.scale * offsets, and divide slopes that were fitted to "
        "offsets by problem.scale."
    )


def _cosines(rows: list[Row]) -> Floats:
    return np.array([_cosine(row) for row in rows])


def _cosine(row: Row) -> float:
    """How well an answer's clusters line up, on average, with the true ones."""
    if not row["clusters"]:
        return 0.0
    truth = _mean_true_direction(row["instance"])
    answer = directions(as_clusters(row["clusters"], DIM)).mean(axis=0)
    return float(answer @ truth / np.linalg.norm(truth))


@cache
def _mean_true_direction(instance: int) -> Floats:
    mean: Floats = directions(make_space("plane", DIM, instance).truth().clusters).mean(axis=0)
    return mean
