"""The ranking loss."""

import numpy as np

from xaibench.core.arrays import Clusters, Integers
from xaibench.core.clusters import ClustersLike, as_clusters
from xaibench.core.errors import InputError
from xaibench.core.ranking import Ranking


def ranking_loss(key: Ranking | ClustersLike, answer: Ranking | ClustersLike) -> float:
    """Equation 3 of Kelly and Jiang (2023), for a key g of k clusters and an answer c.

        loss = 1/(k·d) · Σᵢ [ minⱼ (1 + |i − j|) · (1 + ‖gᵢ − cⱼ‖₁) − 1 ]

    The answer is used as it is given. ``score`` also cuts or pads it, and resolves ties.

    Args:
        key, answer: Rankings, or their clusters as strings or rows.

    Example:
        >>> xb.ranking_loss(["+0", "++"], ["++", "+0"])
        0.5
    """
    wanted, given = (
        as_clusters(ranking.clusters if isinstance(ranking, Ranking) else ranking)
        for ranking in (key, answer)
    )
    if not (len(wanted) and len(given)):
        raise InputError(
            "ranking_loss needs a cluster in both the key and the answer: score(space, answer) "
            "also takes an empty answer."
        )
    if wanted.shape[1] != given.shape[1]:
        raise InputError(
            f"The key has {wanted.shape[1]} features but the answer has {given.shape[1]}."
        )
    total = sum(
        int(penalties(cluster[None], np.array([place]), given)[0, 0])
        for place, cluster in enumerate(wanted)
    )
    return total / wanted.size


def penalties(clusters: Clusters, places: Integers, answer: Clusters) -> Integers:
    """The loss's bracket for each cluster (rows) if the key held it at each place (columns)."""
    steps = 1 + np.abs(clusters[:, None, :] - answer).sum(axis=2, dtype=np.int64)
    shifts = 1 + np.abs(places[:, None] - np.arange(len(answer)))
    least: Integers = (steps[:, None, :] * shifts).min(axis=2) - 1
    return least
