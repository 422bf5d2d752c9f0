"""Try a method against the contract, on a few spaces outside the suites."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import Booleans, Clusters, Floats
from xaibench.core.clusters import ClustersLike, as_clusters, directions
from xaibench.core.space import Space
from xaibench.results.records import REFERENCE, Row
from xaibench.runner.plan import Cell, make_plan
from xaibench.runner.plugins import Given, refuse_run_on_import
from xaibench.runner.worker import Worker
from xaibench.spaces.registry import make_space

_DIM = 8
_BUDGET = 100
_INSTANCES = range(1000, 1008)
# The mean cosine between an answer and the truth is about 0.9 for a linear surrogate, and within
# 0.15 of 0 for a guess.
_CLEAR_COSINE = 0.3
_SCALE_MARGIN = 0.1
_ADVICE = {
    "invalid": "The answer is not a valid ranking.",
    "over-budget": "It spends more than its budget.",
    "timeout": "It ran out of time. If it is only slow, raise --timeout.",
    "error": "It failed.",
}


class Finding(NamedTuple):
    """The outcome of one test. A warning is no breach of the contract, but deserves a look."""

    method: str
    test: str
    verdict: Literal["ok", "fault", "warning", "skipped"]
    detail: str = ""


class _Restated(Space):
    """A ``plane`` with the label of our choice, in its own units or else in plain ones."""

    def __init__(self, dim: int, instance: int, *, label: int, plain: bool) -> None:
        self._plane = plane = make_space("plane", dim, instance)
        source: ArrayLike = np.zeros(dim) if plain else plane.source
        super().__init__(source, 1.0 if plain else plane.scale, label=label)

    def flips(self, offsets: Floats) -> Booleans:
        return self._plane.boundary.margins(self._plane.source + self._plane.scale * offsets) >= 0

    def nearest(self, k: int) -> ClustersLike:
        return self._plane.answer_key.nearest(k)

    def ray_distances(self, clusters: Clusters) -> Floats:
        return self._plane.answer_key.distances(clusters)


def _variant(label: int, plain: bool) -> str:
    return f"plane, label {label}, {'plain' if plain else 'own'} units"


def check(methods: Given, *, timeout: float = 60) -> Iterator[Finding]:
    """Yield the findings on each method as they are made."""
    refuse_run_on_import()
    families = {
        _variant(label, plain): partial(_Restated, label=label, plain=plain)
        for label in (0, 1)
        for plain in (True, False)
    }
    plan = make_plan(methods, families={"funnel": "funnel", **families}, timeout=timeout)
    with Worker(plan.portable()) as worker:
        for method in [name for name in plan.methods if name != REFERENCE] or [REFERENCE]:
            yield from _check_one(worker, method)


def _check_one(worker: Worker, method: str) -> Iterator[Finding]:
    def cell(dim: int, budget: int = _BUDGET) -> Cell:
        return Cell("funnel", dim, _INSTANCES[0], budget, method)

    sizes = {f"answers at d = {dim}": cell(dim) for dim in (2, _DIM, 128)}
    sizes[f"answers on a budget of {_DIM} rows"] = cell(_DIM, budget=1)
    rows = {}
    for test, size in sizes.items():
        row = rows[size] = worker.run(size)
        yield _outcome(method, test, row)

    if rows[cell(_DIM)]["status"] != "ok":
        yield Finding(method, "repeats itself and points the right way", "skipped")
        return
    planes: dict[tuple[int, bool], list[Row]] = {}
    for variant in ((0, True), (1, True), (0, False), (1, False)):
        for instance in _INSTANCES:
            row = worker.run(Cell(_variant(*variant), _DIM, instance, _BUDGET, method))
            if row["status"] != "ok":
                yield _outcome(method, f"answers on {row['family']}", row)
                return
            planes.setdefault(variant, []).append(row)
    yield _repeatability(worker, method, [rows[cell(_DIM)], *planes[0, False]])
    plain, own = ([planes[label, is_plain] for label in (0, 1)] for is_plain in (True, False))
    yield (direction := _direction(method, plain))
    if direction.verdict == "ok":
        yield _units(method, plain, own)


def _outcome(method: str, test: str, row: Row) -> Finding:
    if row["status"] != "ok":
        return Finding(method, test, "fault", f"{_ADVICE[row['status']]}\n{row['error']}")
    used = f"{row['queries']:,} of {row['budget']:,} queries, {row['seconds']:.2f} s"
    return Finding(method, test, "ok", used)


def _repeatability(worker: Worker, method: str, rows: list[Row]) -> Finding:
    test = "repeats itself under the same seed"
    for row in rows:
        again = worker.run(Cell.of(row))
        if (again["clusters"], again["queries"]) != (row["clusters"], row["queries"]):
            return Finding(
                method,
                test,
                "fault",
                "The same problem gave two results. Draw from problem.rng rather than an unseeded "
                "generator, seed libraries from it, and keep no state between calls.",
            )
    return Finding(method, test, "ok")


def _direction(method: str, by_label: list[list[Row]]) -> Finding:
    """Judge the answers to linear models in plain units, where the source has each label."""
    finding = partial(Finding, method, "points the right way, for either label")
    worse, better = sorted(_cosines(rows).mean() for rows in by_label)
    signs = {sign for row in by_label[0] for cluster in row["clusters"] for sign in cluster}
    if len(signs - {"0"}) == 1:
        return finding(
            "fault",
            "Its answers move every feature the same way, so the signs are lost. For unsigned "
            "values use Ranking.from_importances.",
        )
    if better < -_CLEAR_COSINE:
        return finding(
            "fault",
            "Its answers point the wrong way, away from the boundary. A cluster is the move that "
            "flips the label, and slopes are those of P(class 1): check the sign and the class.",
        )
    if worse < -_CLEAR_COSINE or (better > 2 * _CLEAR_COSINE and worse < _CLEAR_COSINE):
        return finding(
            "fault",
            "It ignores problem.label: it is right for one label only. A row flips when its label "
            "differs from problem.label. Ranking.from_slopes sees to this, so give it the slopes "
            "of P(class 1) whatever the label.",
        )
    if worse < _CLEAR_COSINE:
        return finding(
            "warning",
            "On a linear model its answers are little better than a guess, so its signs and units "
            "cannot be checked. If it gives SHAP-like values, use Ranking.from_attributions.",
        )
    return finding("ok")


def _units(method: str, plain: list[list[Row]], own: list[list[Row]]) -> Finding:
    """Judge how much of its alignment a method loses when the features get units and an origin."""
    finding = partial(Finding, method, "follows the features' units")
    lost = np.mean([_cosines(a) - _cosines(b) for a, b in zip(plain, own, strict=True)], axis=0)
    if lost.mean() <= max(_SCALE_MARGIN, 3 * lost.std(ddof=1) / math.sqrt(len(lost))):
        return finding("ok")
    return finding(
        "fault",
        "It ignores problem.scale or problem.source: it does much worse once features have units. "
        "Query at problem.source + problem.scale * offsets, and divide slopes that were fitted to "
        "offsets by problem.scale.",
    )


def _cosines(rows: list[Row]) -> Floats:
    return np.array([_cosine(row) for row in rows])


def _cosine(row: Row) -> float:
    """How well an answer's clusters line up, on average, with the true ones."""
    if not row["clusters"]:
        return 0.0
    truth = directions(make_space("plane", _DIM, row["instance"]).truth().clusters).mean(axis=0)
    answer = directions(as_clusters(row["clusters"], _DIM)).mean(axis=0)
    return float(answer @ truth / np.linalg.norm(truth))
