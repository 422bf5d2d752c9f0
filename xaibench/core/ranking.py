"""The one answer type, and the ways to it from what other methods return."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.alignment import best_aligned
from xaibench.core.arrays import Clusters, Floats, as_floats, as_rows, read_only
from xaibench.core.clusters import (
    ClustersLike,
    as_clusters,
    cluster_of,
    directions,
    first_occurrences,
    to_strings,
)
from xaibench.core.errors import InvalidAnswer
from xaibench.core.interactions import Interactions, as_interactions, fit_polynomial
from xaibench.core.kinds import KINDS, Kind
from xaibench.core.problem import Problem

_TIE_DECIMALS = 9


class Ranking:
    """A method's answer: distinct clusters, the one that should flip soonest first.

    Most methods get theirs from a conversion, such as ``Ranking.from_slopes``. Each conversion
    gives up to ``problem.k`` clusters, and keeps to ``problem.max_order``.

    Args:
        clusters: Rows of −1, 0 and +1, or strings such as ``"+0-0"``. It may be empty.
        distances: The distance at which the method saw each cluster flip, or infinity where it did
            not. Scores ignore them.
        kind: The kind of method that answers: ``"attribution"``, ``"counterfactual"`` or
            ``"search"``. Tables can rank within a kind. Each conversion sets it.

    Example:
        >>> answer = xb.Ranking(["+0-", "00-"])
        >>> answer.clusters.tolist(), answer.kind
        ([[1, 0, -1], [0, 0, -1]], 'search')
    """

    def __init__(
        self, clusters: ClustersLike, distances: ArrayLike | None = None, *, kind: Kind = "search"
    ) -> None:
        if kind not in list(KINDS):
            raise InvalidAnswer(f"A ranking's kind is one of {', '.join(KINDS)}, not {kind!r}.")
        self.kind = kind
        self.clusters: Clusters = read_only(as_clusters(clusters))
        if not self.clusters.any(axis=1).all():
            raise InvalidAnswer("A ranking cannot hold the zero cluster: leave that place out.")
        if len(first_occurrences(self.clusters)) < len(self.clusters):
            raise InvalidAnswer("A ranking cannot hold a cluster twice: drop the repeats.")
        self.distances: Floats | None = None
        if distances is not None:
            self.distances = read_only(as_floats(distances, "Distances", InvalidAnswer))
            if self.distances.shape != (len(self),) or not (self.distances >= 0).all():
                raise InvalidAnswer(
                    f"Give one distance, at least 0, for each of the {len(self)} clusters."
                )

    @property
    def strings(self) -> list[str]:
        """The clusters as strings, with one symbol for each feature.

        Example:
            >>> xb.Ranking([[1, 0, -1]]).strings
            ['+0-']
        """
        return to_strings(self.clusters)

    def __len__(self) -> int:
        return len(self.clusters)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ranking) and self.strings == other.strings

    def __hash__(self) -> int:
        return hash(tuple(self.strings))

    def __repr__(self) -> str:
        return f"Ranking({self.strings})"

    @classmethod
    def from_slopes(cls, problem: Problem, slopes: ArrayLike) -> Ranking:
        """The clusters best aligned with the way out of the source's class.

        Args:
            problem: The problem that the method was given.
            slopes: The slopes of P(class 1) per unit of x, such as a gradient or the weights of a
                linear surrogate. If all are 0, the ranking is empty.

        Example:
            >>> problem = xb.Space(source=[0, 0, 0], label=0).problem(budget=0)
            >>> xb.Ranking.from_slopes(problem, [3.0, 0.1, -2.0]).strings[:3]
            ['+0-', '+00', '++-']
        """
        per_unit = _one_per_feature(problem, slopes, "Slopes")
        if not per_unit.any():
            return cls(np.zeros((0, problem.dim)), kind="attribution")
        way_out = per_unit / np.abs(per_unit).max() * problem.scale * (1 - 2 * problem.label)
        return cls(_aligned_with(problem, way_out), kind="attribution")

    @classmethod
    def from_attributions(
        cls, problem: Problem, values: ArrayLike, baselines: ArrayLike
    ) -> Ranking:
        """Rank from values that share out P(source) − P(baseline), as SHAP values do.

        Such a value φᵢ is a slope times the step from the baseline b, so least squares recovers
        slopeᵢ = Σ φᵢ·(sourceᵢ − bᵢ) / Σ (sourceᵢ − bᵢ)², which goes to ``from_slopes``.

        Args:
            problem: The problem that the method was given.
            values: The attributions for P(class 1), with one row for each baseline.
            baselines: The rows with which the source was compared.

        Example:
            >>> problem = xb.Space(source=[0, 0], label=0).problem(budget=0)
            >>> xb.Ranking.from_attributions(problem, [-0.4, -0.3], baselines=[1, -1]).strings[0]
            '+-'
        """
        attributions = _finite_rows(problem, values, "Attributions")
        steps = problem.source - _finite_rows(problem, baselines, "Baselines")
        if len(attributions) != len(steps):
            raise InvalidAnswer(
                f"Give one row of attributions for each baseline, not {len(attributions)} for "
                f"{len(steps)}. If the values have a class axis, pass class 1: values[..., 1]."
            )
        spread = (steps**2).sum(axis=0)
        slopes = (attributions * steps).sum(axis=0) / np.where(spread > 0, spread, 1)
        return cls.from_slopes(problem, slopes)

    @classmethod
    def from_interactions(
        cls, problem: Problem, values: Interactions | Sequence[Interactions], baselines: ArrayLike
    ) -> Ranking:
        """Rank from interaction values, such as those of k-SII, STII and FSII.

        The values are fitted by a polynomial in the offsets, and the answer is the clusters along
        which it moves farthest out of the source's class. With single features only, this is
        ``from_attributions``.

        Args:
            problem: The problem that the method was given.
            values: For each baseline, a mapping from tuples of features to values for P(class 1),
                which add up to P(source) − P(baseline). A missing tuple counts as 0.
            baselines: The rows with which the source was compared.

        Example:
            >>> problem = xb.Space(source=[0, 0, 0], label=0).problem(budget=0)
            >>> values = {(0,): -0.5, (1,): -0.5, (0, 1): 0.4}
            >>> xb.Ranking.from_interactions(problem, values, baselines=[1, 1, 1]).strings[0]
            '++0'
        """
        offsets = (_finite_rows(problem, baselines, "Baselines") - problem.source) / problem.scale
        gathered = as_interactions(values, len(offsets), problem.dim)
        if not gathered:
            return cls(np.zeros((0, problem.dim)), kind="attribution")
        way_out = {term: (1 - 2 * problem.label) * value for term, value in gathered.items()}
        distance = float(np.linalg.norm(offsets, axis=1).mean())
        highest = fit_polynomial(way_out, offsets).highest(distance, problem.k, problem.max_order)
        return cls(highest, kind="attribution")

    @classmethod
    def from_importances(cls, problem: Problem, values: ArrayLike) -> Ranking:
        """Rank from importances, which have no sign.

        This spends the rest of the budget on Gaussian offsets, and takes each feature's sign from
        its correlation with the output.

        Args:
            problem: The problem that the method was given, with part of its budget left.
            values: For each feature, the size of the effect of moving it by its scale.

        Example:
            >>> problem = xb.make_space("plane", dim=2).problem(budget=100)
            >>> xb.Ranking.from_importances(problem, [1.0, 0.0]).strings[0], problem.remaining
            ('+0', 0)
        """
        importances = _one_per_feature(problem, values, "Importances")
        if (importances < 0).any():
            raise InvalidAnswer(
                "Importances cannot be negative: clip noise at 0, or use Ranking.from_slopes or "
                "Ranking.from_attributions if the signs mean something."
            )
        if problem.remaining < 2:
            raise InvalidAnswer(
                "Ranking.from_importances needs queries to find the signs: leave it some of the "
                "budget, such as half."
            )
        offsets = problem.rng.standard_normal((problem.remaining, problem.dim))
        output = problem.predict_proba(problem.source + problem.scale * offsets)[:, 1]
        signs = np.sign((output - output.mean()) @ offsets)
        return cls.from_slopes(problem, signs * importances / problem.scale)

    @classmethod
    def from_points(cls, problem: Problem, points: ArrayLike) -> Ranking:
        """The clusters of counterfactual points, nearest first, then those best aligned with them.

        A point is cut to its ``problem.max_order`` largest offsets. If the points have fewer than k
        clusters, each is taken to be the nearest point of a flat boundary, and the places left go
        to the clusters that would cross such a boundary soonest. Their distances are infinite,
        since no flip was seen there.

        Args:
            problem: The problem that the method was given.
            points: One row or several, in any order. They are taken on trust, so pass only rows
                that flip.

        Example:
            >>> problem = xb.Space(source=[0, 0, 0]).problem(budget=0)
            >>> answer = xb.Ranking.from_points(problem, [4.0, 0.0, -3.0])
            >>> answer.strings[:2], answer.distances[:2].tolist()
            (['+0-', '++-'], [5.0, inf])
        """
        offsets = (_finite_rows(problem, points, "Points") - problem.source) / problem.scale
        distances = np.linalg.norm(offsets, axis=1)
        nearest_first = np.argsort(distances, kind="stable")
        clusters = cluster_of(offsets[nearest_first], problem.max_order)
        places = first_occurrences(clusters)[: problem.k]
        clusters, kept = clusters[places], nearest_first[places]
        if 0 < len(kept) < problem.k:
            clusters = np.vstack([clusters, *_soonest_across(problem, offsets[kept])])
            clusters = clusters[first_occurrences(clusters)[: problem.k]]
        unseen = np.full(len(clusters) - len(kept), np.inf)
        return cls(clusters, np.concatenate([distances[kept], unseen]), kind="counterfactual")

    @classmethod
    def from_queries(cls, problem: Problem) -> Ranking:
        """Rank the nearest flips among all the rows sent so far, as ``from_points`` would.

        This suits a library that takes no budget: let it run until the budget stops it. A batch
        that was refused is not among the rows, so keep the library's batches small.

        Args:
            problem: The problem that the method was given. No query is spent.

        Example:
            >>> problem = xb.make_space("plane", dim=2).problem(budget=500)
            >>> try:
            ...     for row in problem.background:
            ...         label = problem.predict(row)
            ... except xb.BudgetExhausted:
            ...     print(len(xb.Ranking.from_queries(problem)))
            8
        """
        return cls.from_points(problem, problem.flips_seen())


def check_answer(answer: object, dim: int, max_order: int | None = None) -> Ranking:
    """Return a method's answer if it is a ranking of that width, or say how to make it one."""
    if not isinstance(answer, Ranking):
        raise InvalidAnswer(
            f"A method must return an xb.Ranking, not {type(answer).__name__}. Convert slopes with "
            "Ranking.from_slopes(problem, slopes), SHAP-like values with Ranking.from_attributions,"
            " unsigned ones with Ranking.from_importances, counterfactuals with "
            "Ranking.from_points, or clusters with Ranking(clusters)."
        )
    # Built anew, so that a subclass or an edited attribute cannot skip the checks.
    checked = Ranking(as_clusters(answer.clusters, dim), answer.distances, kind=answer.kind)
    if (order := np.count_nonzero(checked.clusters, axis=1).max(initial=0)) > (max_order or dim):
        raise InvalidAnswer(
            f"A cluster of this answer moves {order} features, but problem.max_order is "
            f"{max_order}. Keep to that, as every Ranking.from_… conversion does."
        )
    return checked


def _aligned_with(problem: Problem, way_out: Floats) -> Clusters:
    # Without rounding, errors of 1e-16 would decide among the many clusters that tie around a ray.
    rounded = np.round(way_out / np.abs(way_out).max(), _TIE_DECIMALS)
    return best_aligned(rounded, problem.k, problem.max_order)


def _soonest_across(problem: Problem, offsets: Floats) -> list[Clusters]:
    """The clusters best aligned with each offset u, in order of ‖u‖ / cos(u, cluster)."""
    lists = []
    for offset in offsets:
        clusters = _aligned_with(problem, offset)
        nearness = directions(clusters) @ offset / (offset @ offset)
        lists.append(zip(nearness.tolist(), clusters, strict=True))
    return [cluster for _, cluster in heapq.merge(*lists, key=lambda pair: -pair[0])]


def _finite_rows(problem: Problem, values: ArrayLike, what: str) -> Floats:
    # Captum's results are often tensors that track gradients or lie on a GPU. NumPy reads neither.
    readable = values.detach().cpu() if hasattr(values, "detach") else values
    array = as_floats(readable, what, InvalidAnswer)
    has_class_axis = array.ndim == 3 or (array.ndim == 2 and array.shape[1] != problem.dim)
    if has_class_axis and array.shape[-2:] == (problem.dim, 2):
        raise InvalidAnswer(
            f"{what} of shape {array.shape} have a class axis: pass class 1, as values[..., 1]."
        )
    rows = as_rows(array, problem.dim, what, InvalidAnswer)
    if not np.isfinite(rows).all():
        raise InvalidAnswer(
            f"{what} hold NaN or infinity. Look for a division by zero, such as when no sample "
            "flips, and give 0 for a feature about which nothing is known."
        )
    return rows


def _one_per_feature(problem: Problem, values: ArrayLike, what: str) -> Floats:
    rows = _finite_rows(problem, values, what)
    if len(rows) != 1:
        raise InvalidAnswer(
            f"{what} must be one vector of {problem.dim} values, not {len(rows)} rows. If the rows "
            "are classes, pass class 1."
        )
    vector: Floats = rows[0]
    return vector
