"""The one answer type, and the ways to it from what other methods return."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.alignment import best_aligned
from xaibench.core.arrays import Clusters, Floats, as_floats, as_rows, read_only
from xaibench.core.clusters import (
    ClustersLike,
    as_clusters,
    cluster_of,
    first_occurrences,
    to_strings,
)
from xaibench.core.errors import InvalidAnswer
from xaibench.core.interactions import Interactions, as_interactions, fit_polynomial
from xaibench.core.kinds import Kind
from xaibench.core.problem import Problem


class Ranking:
    """Distinct clusters, the most unstable first.

    Args:
        clusters: Rows of −1, 0 and +1, or strings such as ``"+0-0"``. It may be empty.
        distances: Each cluster's flip distance, if the method measured it. Scores ignore it.

    Attributes:
        kind: The kind of method that its conversion stands for.
    """

    kind: Kind = "search"

    def __init__(self, clusters: ClustersLike, distances: ArrayLike | None = None) -> None:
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
        """The clusters as strings such as ``"+0-0"``."""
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
        """The k clusters best aligned with the way out of the source's class.

        ``slopes`` are those of P(class 1) per unit of x, as a linear surrogate fitted to rows gives
        them. All-zero slopes give the empty ranking.
        """
        per_unit = _one_per_feature(problem, slopes, "Slopes")
        if not per_unit.any():
            return cls(np.zeros((0, problem.dim)))
        way_out = per_unit / np.abs(per_unit).max() * problem.scale * (1 - 2 * problem.label)
        return cls(best_aligned(way_out, problem.k, problem.max_order))

    @classmethod
    def from_attributions(
        cls, problem: Problem, values: ArrayLike, baselines: ArrayLike
    ) -> Ranking:
        """Rank from SHAP-like values φ of P(class 1), with one row for each baseline b.

        Such a value is a slope times a step, so least squares recovers
        slopeᵢ = Σ φᵢ·(sourceᵢ − bᵢ) / Σ (sourceᵢ − bᵢ)².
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
        """Rank from interaction values of P(class 1), with one mapping for each baseline.

        A mapping goes from tuples of features to values that add up to P(source) − P(baseline), as
        those of k-SII, STII and FSII do. A missing tuple counts as 0. The values are fitted by a
        polynomial in the offsets, and the answer is the clusters along which it moves farthest out
        of the source's class. With single features only, this is ``from_attributions``.
        """
        offsets = (_finite_rows(problem, baselines, "Baselines") - problem.source) / problem.scale
        gathered = as_interactions(values, len(offsets), problem.dim)
        if not gathered:
            return cls(np.zeros((0, problem.dim)))
        way_out = {term: (1 - 2 * problem.label) * value for term, value in gathered.items()}
        distance = float(np.linalg.norm(offsets, axis=1).mean())
        return cls(fit_polynomial(way_out, offsets).highest(distance, problem.k, problem.max_order))

    @classmethod
    def from_importances(cls, problem: Problem, values: ArrayLike) -> Ranking:
        """Rank from unsigned importances, each the effect of moving a feature by its scale.

        This spends the rest of the budget on Gaussian offsets, and takes each feature's sign from
        its correlation with the output.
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
        """The first k clusters of counterfactual points, nearest first.

        The points are taken on trust: pass only rows that flip.
        """
        offsets = (_finite_rows(problem, points, "Points") - problem.source) / problem.scale
        distances = np.linalg.norm(offsets, axis=1)
        nearest_first = np.argsort(distances, kind="stable")
        clusters = cluster_of(offsets[nearest_first], problem.max_order)
        kept = first_occurrences(clusters)[: problem.k]
        return cls(clusters[kept], distances[nearest_first][kept])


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
    checked = Ranking(as_clusters(answer.clusters, dim), answer.distances)
    if (order := np.count_nonzero(checked.clusters, axis=1).max(initial=0)) > (max_order or dim):
        raise InvalidAnswer(
            f"A cluster of this answer moves {order} features, but problem.max_order is "
            f"{max_order}. Keep to that, as every Ranking.from_… conversion does."
        )
    return checked


def _finite_rows(problem: Problem, values: ArrayLike, what: str) -> Floats:
    array = as_floats(values, what, InvalidAnswer)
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
