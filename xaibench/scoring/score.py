"""An answer's scores against a space's truth."""

from typing import NamedTuple, cast

import numpy as np
from scipy.optimize import linear_sum_assignment

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import ClustersLike, first_occurrences
from xaibench.core.errors import InputError
from xaibench.core.problem import DEFAULT_K
from xaibench.core.ranking import Ranking, check_answer
from xaibench.core.space import Space
from xaibench.scoring.loss import penalties

TIE = 1e-9
# A user's space may tie all 3^d clusters, so the list of ties with the k-th has to end somewhere.
_MAX_LISTED = 1024


class Score(NamedTuple):
    """Lower is better for ``loss`` and ``regret``, higher for ``precision``."""

    loss: float
    precision: float
    regret: float


FAILED = Score(loss=1.0, precision=0.0, regret=1.0)


def score(space: Space, answer: Ranking | ClustersLike) -> Score:
    """Score an answer, cut to the length of the truth. An empty place counts as the zero vector.

    Tied clusters are ordered in the answer's favour, so every right answer has loss 0.
    """
    ranking = check_answer(answer if isinstance(answer, Ranking) else Ranking(answer), space.dim)
    listed, listed_distances = _truth_with_ties(space)
    k = min(DEFAULT_K, len(listed))
    true_distances = listed_distances[:k]
    given = ranking.clusters[:k]
    distances = space.flip_distance(given)
    right = distances <= true_distances[-1] * (1 + TIE)

    # The answer's own right clusters join the list, in case that was cut short.
    candidates = np.vstack([listed, given[right]])
    distinct = first_occurrences(candidates)
    candidate_distances = np.concatenate([listed_distances, distances[right]])[distinct]
    padded = np.zeros((k, space.dim), dtype=np.int8)
    padded[: len(given)] = given
    penalty = _least_penalty(candidates[distinct], candidate_distances, true_distances, padded)

    shortfalls = 1 - true_distances[: len(given)] / np.sort(distances)
    regret = shortfalls[shortfalls > TIE].sum() + k - len(given)
    return Score(penalty / padded.size, int(right.sum()) / k, float(regret) / k)


def _truth_with_ties(space: Space) -> tuple[Clusters, Floats]:
    """The truth, followed by the clusters that tie with its last."""
    count = 2 * DEFAULT_K
    while True:
        truth = space.truth(count)
        if not len(truth):
            raise InputError("No cluster of this space flips within max_distance: it has no truth.")
        distances = cast(Floats, truth.distances)
        kept = distances <= distances[:DEFAULT_K][-1] * (1 + TIE)
        if kept.sum() < count or count >= _MAX_LISTED:
            return truth.clusters[kept], distances[kept]
        count *= 4


def _least_penalty(
    candidates: Clusters, distances: Floats, true_distances: Floats, answer: Clusters
) -> int:
    """The summed penalty of the key that suits the answer best, among all the right keys."""
    costs = penalties(candidates, np.arange(len(true_distances)), answer)
    may_stand = np.abs(distances[:, None] - true_distances) <= TIE * true_distances
    rows, places = linear_sum_assignment(np.where(may_stand, costs, np.inf))
    return int(costs[rows, places].sum())
