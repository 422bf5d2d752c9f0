"""A Gaussian process of flip distances, for when labels are all there is and queries are few."""

import math

import numpy as np
from scipy.special import log_ndtr, ndtr

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import all_clusters, directions
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking


def rank_by_distance_process(problem: Problem) -> Ranking:
    """Model every cluster's log flip distance jointly, so that each label informs many rays.

    Each query goes to the most uncertain cluster that may be among the k nearest. The posterior
    after its label is replaced by the Gaussian that fits it best (assumed density filtering).
    """
    clusters = all_clusters(problem.dim, problem.max_order)
    # A flip is expected somewhat nearer than a typical row of data, which lies √d away.
    mean = np.full(len(clusters), math.log(0.75 * math.sqrt(problem.dim)))
    prior = _Prior(clusters)
    variance = np.full(len(clusters), prior.covariances(0)[0])
    # The covariance is the prior's, less the outer product of one row of this for each query.
    updates = np.zeros((problem.remaining, len(clusters)))
    last = min(problem.k, len(clusters)) - 1
    for turn in range(len(updates)):
        spread = np.sqrt(np.maximum(variance, 1e-18))
        kth = np.partition(mean, last)[last]
        ray = int(np.argmax(spread * ndtr((kth - mean) / spread + 1)))
        # A likely leader is tried at its mean. Any other is tried nearer, where it would count.
        at = min(np.clip(kth, mean[ray] - spread[ray], mean[ray]), math.log(problem.max_distance))
        flipped = problem.predict(problem.points(clusters[ray], math.exp(at)))[0] != problem.label

        side = 1 if flipped else -1
        expected = side * (at - mean[ray]) / spread[ray]
        shift = math.exp(-(expected**2) / 2 - log_ndtr(expected)) / math.sqrt(2 * math.pi)
        influence = (prior.covariances(ray) - updates[:turn, ray] @ updates[:turn]) / spread[ray]
        mean -= side * shift * influence
        updates[turn] = math.sqrt(max(shift * (shift + expected), 0)) * influence
        variance -= updates[turn] ** 2
    return Ranking(clusters[np.argsort(mean, kind="stable")[: problem.k]])


class _Prior:
    """Clusters that are few steps apart, or point the same way, flip at similar distances."""

    def __init__(self, clusters: Clusters) -> None:
        self._by_feature, self._unit = np.ascontiguousarray(clusters.T), directions(clusters)
        dim = clusters.shape[1]
        steps = np.arange(2 * dim + 1)
        self._by_steps = (
            0.04  # the model's overall distance from the source
            + 0.09 * (2 - steps / dim)  # a cost for each feature's sign
            + 0.5 / dim**2 * np.exp(-steps / 2)  # local bumps, each about the size of one step
            + 0.2 / dim**2 * (steps == 0)  # what is each cluster's own
        )

    def covariances(self, ray: int) -> Floats:
        """The covariance of one cluster with each."""
        steps = np.abs(self._by_feature - self._by_feature[:, ray, None]).sum(axis=0)
        trend = 0.06 * (self._unit @ self._unit[ray])
        covariances: Floats = self._by_steps[steps] + trend
        return covariances
