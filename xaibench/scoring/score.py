"""An answer's scores against a space's truth."""

import numpy as np

from xaibench.core.arrays import Clusters, Floats, Integers
from xaibench.core.clusters import ClustersLike, directions, to_strings
from xaibench.core.errors import InputError, WrongKey
from xaibench.core.key import TIE
from xaibench.core.limits import DEFAULT_K
from xaibench.core.ranking import Ranking, check_answer
from xaibench.core.space import Space
from xaibench.scoring.loss import penalties
from xaibench.scoring.scores import Score


def score(space: Space, answer: Ranking | ClustersLike) -> Score:
    """Score an answer against the truth of a space.

    The answer is cut to the length of the truth, and an empty place counts as the zero vector.
    Tied clusters are ordered in the answer's favour, so every right answer has loss 0.

    Args:
        space: The space that the answer is about.
        answer: A ranking, or its clusters as strings or rows.

    Raises:
        InputError: If the answer is invalid, or proves the space's key wrong.

    Example:
        >>> space = xb.make_space("basins", dim=2, instance=1)
        >>> xb.score(space, ["--", "-0"]).precision
        0.25
    """
    return graded(space, answer)[0]


def graded(space: Space, answer: Ranking | ClustersLike) -> tuple[Score, Ranking, Integers]:
    """The scores, the truth with its ties as the answer would have them, and each one's penalty."""
    ranking = answer if isinstance(answer, Ranking) else Ranking(answer)
    ranking = check_answer(ranking, space.dim, space.max_order)
    listed, listed_distances = space.ground_truth.with_ties()
    distances = space.flip_distance(ranking.clusters[:DEFAULT_K])
    known = {cluster.tobytes() for cluster in listed}
    unlisted = np.array([c.tobytes() not in known for c in ranking.clusters[:DEFAULT_K]], bool)
    # A truth of fewer than k clusters claims that no other flips at all.
    kth = listed_distances[DEFAULT_K - 1] if len(listed) >= DEFAULT_K else np.inf
    _check_key(space, ranking, distances, unlisted, kth)
    if not len(listed):
        raise InputError("No cluster of this space flips within max_distance: it has no truth.")

    true_distances = listed_distances[:DEFAULT_K]
    k = len(true_distances)
    given, distances, unlisted = ranking.clusters[:k], distances[:k], unlisted[:k]
    right = distances <= true_distances[-1] * (1 + TIE)
    # The answer's own right clusters join the list of ties, in case that was cut short.
    candidates = np.vstack([listed, given[right & unlisted]])
    candidate_distances = np.concatenate([listed_distances, distances[right & unlisted]])
    padded = np.zeros((k, space.dim), dtype=np.int8)
    padded[: len(given)] = given
    chosen, charged = _kindest_key(candidates, candidate_distances, true_distances, padded)

    shortfalls = 1 - true_distances[: len(given)] / np.sort(distances)
    regret = shortfalls[shortfalls > TIE].sum() + k - len(given)
    first_regret = 1 - true_distances[0] / distances[0] if len(given) else 1.0
    scores = Score(
        loss=int(charged.sum()) / (k * space.max_order),
        precision=int(right.sum()) / k,
        regret=float(regret) / k,
        first_regret=float(first_regret) if first_regret > TIE else 0.0,
    )
    return scores, Ranking(candidates[chosen], candidate_distances[chosen]), charged


def _kindest_key(
    candidates: Clusters, distances: Floats, true_distances: Floats, answer: Clusters
) -> tuple[Integers, Integers]:
    """Of all the right keys, the one of least loss: the candidate and penalty of each place."""
    costs = penalties(candidates, np.arange(len(true_distances)), answer)
    may_stand = np.abs(distances[:, None] - true_distances) <= TIE * true_distances
    chosen, places = np.nonzero(may_stand)
    if len(chosen) > len(true_distances):
        # Only ties need this, and importing it would slow the start of every process.
        from scipy.optimize import linear_sum_assignment

        places, chosen = linear_sum_assignment(np.where(may_stand, costs, np.inf).T)
    return chosen, costs[chosen, places]


def _check_key(
    space: Space, answer: Ranking, distances: Floats, unlisted: np.ndarray, kth: float
) -> None:
    """Refuse to score against a key if the answer shows a nearer flip than the key knows."""
    clusters, shown = answer.clusters[: len(distances)], np.where(unlisted, distances, np.inf)
    if not space.exact and answer.distances is not None:
        # A method may have landed inside a flip that is thinner than the key's steps.
        claimed = answer.distances[: len(distances)]
        doubted = np.flatnonzero(claimed < np.minimum(distances * (1 - 1e-6), space.max_distance))
        if len(doubted):
            offsets = directions(clusters[doubted]) * claimed[doubted, None]
            flipped = doubted[space.predict(space.source + space.scale * offsets) != space.label]
            shown[flipped] = claimed[flipped]
    for place in np.flatnonzero(shown < kth * (1 - TIE))[:1]:
        raise WrongKey(
            f"This space's key is wrong: the cluster {to_strings(clusters)[place]} flips at "
            f"{shown[place]:.6g}, which the key missed. nearest(k) must include the k nearest "
            "clusters, and flips too thin to be measured in steps need ray_distances(clusters)."
        )
