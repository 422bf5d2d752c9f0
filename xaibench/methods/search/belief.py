"""A Gaussian process over every cluster, for when clusters are few and queries are fewer still."""

import math

import numpy as np
from scipy.special import log_ndtr, ndtr

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import all_clusters, directions
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking


def rank_by_belief(problem: Problem) -> Ranking:
    """Keep a joint belief about all log flip distances, so that each answer informs many rays.

    Each query goes to the most uncertain cluster that may be among the k nearest. The belief is
    then replaced by the Gaussian that best fits it and the answer (assumed density filtering).
    """
    clusters = all_clusters(problem.dim, problem.max_order)
    reach = problem.reach(clusters)
    clusters, reach = clusters[reach > 0], reach[reach > 0]
    # A flip is expected somewhat nearer than a typical row of data, which lies √d away.
    mean = np.full(len(clusters), math.log(0.75 * math.sqrt(problem.dim)))
    covariance = _prior_covariance(clusters)
    while problem.remaining and len(clusters):
        spread = np.sqrt(np.maximum(covariance.diagonal(), 1e-18))
        kth = np.sort(mean)[: problem.k][-1]
        ray = int(np.argmax(spread * ndtr((kth - mean) / spread + 1)))
        # A likely leader is bisected. Any other is tried nearer, where it would have to flip.
        at = min(np.clip(kth, mean[ray] - spread[ray], mean[ray]), math.log(reach[ray]))
        flipped = problem.predict(problem.points(clusters[ray], math.exp(at)))[0] != problem.label

        side = 1 if flipped else -1
        expected = side * (at - mean[ray]) / spread[ray]
        shift = math.exp(-(expected**2) / 2 - log_ndtr(expected)) / math.sqrt(2 * math.pi)
        influence = covariance[ray] / spread[ray]
        mean -= side * shift * influence
        covariance -= shift * (shift + expected) * np.outer(influence, influence)
    return Ranking(clusters[np.argsort(mean, kind="stable")[: problem.k]])


def _prior_covariance(clusters: Clusters) -> Floats:
    """Clusters that are few steps apart, or point the same way, flip at similar distances."""
    steps = np.abs(clusters[:, None] - clusters).sum(axis=2)
    unit = directions(clusters)
    covariance: Floats = (
        0.04  # the model's overall distance from the source
        + 0.09 * (2 - steps / clusters.shape[1])  # a cost for each feature's sign
        + 0.06 * unit @ unit.T  # a trend in one direction
        + 0.04 * np.exp(-steps / 2)  # local bumps
        + 0.02 * np.eye(len(clusters))  # what is each cluster's own
    )
    return covariance
