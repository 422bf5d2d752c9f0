"""A regression of the probability on clusters, for when clusters are few and queries fewer still.

It is a Bayesian linear model with an effect for each feature's sign, and for each pair of signs.
Each pair of features has its own prior variance, which is fitted to the data (automatic relevance
determination), so the pairs that do not interact soon drop out.
"""

import numpy as np

from xaibench.core.arrays import Clusters, Floats, Integers
from xaibench.core.clusters import all_clusters, directions
from xaibench.search.ledger import ProbabilityLedger

_ROUNDS, _FITS_PER_ROUND = 12, 2
# Clusters are ranked by their prediction plus this many standard deviations, until the last rows.
_OPTIMISM, _GREEDY_SHARE = 3.0, 0.15
# The prior variances are drawn towards their first values, with about this weight.
_HYPERPRIOR = 5e-4
# The three signs as corners of a triangle about 0, so that no two terms are correlated.
_CODES = np.array([[-1.22, 0.707], [0.0, -1.414], [1.22, 0.707]])


def search_by_regression(ledger: ProbabilityLedger) -> None:
    """Spend what is left on the clusters of greatest upper confidence bound, a few at a time."""
    problem = ledger.problem
    clusters = all_clusters(problem.dim, problem.max_order)
    ids, model = ledger.add(clusters), _Regression(clusters)
    size = max(1, round(ledger.available / _ROUNDS))
    while ledger.available and not (tried := ledger.high[ids] < np.inf).all():
        staying = ledger.high[ids[tried]].clip(1e-9, 1 - 1e-9)
        mean, deviation = model.predict(np.flatnonzero(tried), np.log(1 / staying - 1))
        optimism = _OPTIMISM * (ledger.available > _GREEDY_SHARE * problem.budget)
        # Single precision hides the last digits, in which one machine differs from another.
        bounds = (mean + optimism * deviation)[~tried].astype(np.float32)
        ledger.probe(ids[~tried][np.argsort(-bounds, kind="stable")[:size]], ledger.distance, 0)


class _Regression:
    """Its terms share a prior variance in groups: the signs, the ray's direction, and each pair."""

    def __init__(self, clusters: Clusters) -> None:
        dim, codes = clusters.shape[1], _CODES[clusters + 1]
        first, second = np.triu_indices(dim, 1)
        parts = codes, directions(clusters), codes[:, first, :, None] * codes[:, second, None, :]
        self._terms = np.hstack([part.reshape(len(clusters), -1) for part in parts])
        self._groups = np.repeat(np.arange(2 + len(first)), [2 * dim, dim] + [4] * len(first))
        self._initial = np.array([0.5 / dim, 0.5] + [0.075 / len(first) for _ in first])
        self._variances, self._noise = self._initial, 0.03

    def predict(self, known: Integers, values: Floats) -> tuple[Floats, Floats]:
        """Fit the values of the known clusters, and give each cluster's mean and deviation."""
        terms, values = self._terms[known], (values - values.mean()) / (values.std() or 1)
        for _ in range(_FITS_PER_ROUND):
            self._update_variances(terms, values)
        precision, variances = self._precision(terms), self._variances[self._groups]
        covariance = self._terms @ (terms * variances).T + 1
        explained = np.einsum("ij,ij->i", covariance @ precision, covariance)
        prior = np.einsum("ij,ij,j->i", self._terms, self._terms, variances) + 1
        return covariance @ (precision @ values), np.sqrt((prior - explained).clip(min=0))

    def _precision(self, terms: Floats) -> Floats:
        covariance = (terms * self._variances[self._groups]) @ terms.T + 1
        precision: Floats = np.linalg.inv(covariance + self._noise * np.eye(len(terms)))
        return precision

    def _update_variances(self, terms: Floats, values: Floats) -> None:
        """MacKay's update, damped: a variance grows if its terms are used more than it expects."""
        precision, variances = self._precision(terms), self._variances
        dual = precision @ values
        used = variances * np.bincount(self._groups, (dual @ terms) ** 2)
        expected = variances * np.bincount(self._groups, (terms * (precision @ terms)).sum(axis=0))
        ratios = (used + _HYPERPRIOR) / (expected + _HYPERPRIOR * variances / self._initial)
        self._variances = variances * ratios**0.7
        self._noise = max(self._noise * (dual @ dual / np.trace(precision)) ** 0.7, 1e-5)
