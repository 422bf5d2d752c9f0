"""The exact key of a classifier whose weights are known, by branch and bound over the clusters."""

import math
from functools import cached_property

import numpy as np

from xaibench.core.arrays import Booleans, Clusters, Floats, Integers
from xaibench.core.clusters import count_clusters
from xaibench.core.errors import InputError
from xaibench.core.key import TIE, Key
from xaibench.models.classifier import Classifier, Rays
from xaibench.models.network import Network

# The search covers one shell of distances after another, since bounds are tighter on a thin shell.
_FIRST_RADIUS, _GROWTH = 0.25, 1.3
# Bounds are rounded too, so a cluster is ruled out only if it falls short by more than this.
_SLACK = 1e-9
# How many choices of the next move are bounded together, before each is bounded alone.
_GROUP = 16

# Bounds prune less as the order rises, and a network's pieces cost more the more weights it has.
MAX_CLUSTERS_PAST_ORDER_3 = 10**6
MAX_CLUSTERS_TIMES_WEIGHTS = 5 * 10**10


def check_affordable(classifier: Classifier, dim: int, max_order: int) -> None:
    """Refuse a search that could take more than minutes for one row."""
    limit = math.inf if max_order <= 3 else MAX_CLUSTERS_PAST_ORDER_3
    if isinstance(classifier, Network):
        later_weights = int(classifier.widths[1:-1] @ classifier.widths[2:])
        limit = min(limit, MAX_CLUSTERS_TIMES_WEIGHTS // max(later_weights, 1))
    if count_clusters(dim, max_order) > limit:
        raise InputError(
            f"An exact key of this model is limited to {limit:,} clusters, and {dim:,} features "
            f"have more with max_order = {max_order}: lower max_order."
        )


class ExactKey:
    """Walks rays piece by piece, and skips those that a bound shows cannot flip soon enough."""

    def __init__(
        self,
        classifier: Classifier,
        source: Floats,
        scale: Floats,
        max_order: int,
        max_distance: float,
    ) -> None:
        self._classifier, self._source, self._scale = classifier, source, scale
        self._max_order, self._max_distance = max_order, max_distance

    @cached_property
    def rays(self) -> Rays:
        return self._classifier.rays(self._source, self._scale)

    def as_key(self) -> Key:
        return Key(self.distances, self.nearest, lists_ties=True)

    def distances(self, clusters: Clusters) -> Floats:
        orders = np.count_nonzero(clusters, axis=1)
        distances = np.empty(len(clusters))
        for order in set(orders.tolist()):
            moves, length = moves_of(clusters[orders == order])[:, :order], math.sqrt(order)
            steps = self.rays.first_flips(np.ascontiguousarray(moves), self._max_distance / length)
            distances[orders == order] = steps * length
        return distances

    def nearest(self, k: int, unless_nearer_than: float = 0.0) -> Clusters:
        """The k nearest clusters and their ties, in an order that no rounding affects.

        It gives none, and so ends early, once it meets a flip nearer than ``unless_nearer_than``.
        """
        search, every_move = _Search(self.rays, k), np.arange(2 * len(self._source))
        while search.outer < min(search.kth, self._max_distance):
            search.inner = search.outer
            search.outer = min(max(_GROWTH * search.inner, _FIRST_RADIUS), self._max_distance)
            for order in range(1, self._max_order + 1):
                search.extend(every_move[:0], every_move, order)
            if min(search.found.values(), default=math.inf) < unless_nearer_than:
                search.found.clear()
                break
        found = sorted(moves for moves, at in search.found.items() if at <= search.kth)
        padded = [[*moves, *[-1] * (self._max_order - len(moves))] for moves in found]
        table = np.array(padded, dtype=np.int64).reshape(-1, self._max_order)
        return clusters_of(table, len(self._source))


class _Search:
    """Finds the flips in the shell from ``inner`` to ``outer``, and none past the k-th so far."""

    def __init__(self, rays: Rays, k: int) -> None:
        self.found: dict[tuple[int, ...], float] = {}
        self.inner, self.outer, self.kth = 0.0, 0.0, math.inf
        self._rays, self._k = rays, k

    def extend(self, made: Integers, candidates: Integers, free: int) -> None:
        """Search the clusters that add ``free`` of the candidates to the moves ``made``."""
        needed, gains = self._bound(made, candidates, free, lead=len(candidates))
        if free == 1:
            self._walk(made, candidates[(gains >= needed).any(axis=0)])
            return
        # With the most promising moves first, each need be combined only with later ones.
        best_first = np.argsort((needed / free - gains).min(axis=0), kind="stable")
        candidates, gains = candidates[best_first], gains[:, best_first]
        wanted, best_later = _wanted_of_a_partner(needed, gains, free)
        promising = np.flatnonzero((best_later >= wanted).any(axis=0))
        for start in range(0, len(promising), _GROUP):
            group = promising[start : start + _GROUP]
            partners = _partners(gains, wanted[:, group]) & (
                np.arange(len(candidates)) > group[:, None]
            )
            self._extend_group(made, candidates, free, group, partners)

    def _extend_group(
        self, made: Integers, candidates: Integers, free: int, group: Integers, partners: Booleans
    ) -> None:
        """Go on with each of a few moves, which has a row of the candidates that may join it."""
        if len(group) > 2:
            # A bound is much tighter once it knows that the next move is one of a few.
            listed = np.append(group, np.setdiff1d(np.flatnonzero(partners.any(axis=0)), group))
            needed, gains = self._bound(made, candidates[listed], free, lead=len(group))
            wanted, _ = _wanted_of_a_partner(needed, gains, free)
            partners[:, listed] &= _partners(gains, wanted[:, : len(group)])
        for place in np.flatnonzero(partners.any(axis=1)).tolist():
            move = candidates[group[place]]
            later = candidates[partners[place] & (candidates != move ^ 1)]
            if len(later) >= free - 1:
                self.extend(np.append(made, move), later, free - 1)

    def _bound(
        self, made: Integers, candidates: Integers, free: int, lead: int
    ) -> tuple[Floats, Floats]:
        length = math.sqrt(len(made) + free)
        near, far = self.inner / length, min(self.outer, self.kth) / length
        needed, gains = self._rays.bound(made, candidates, free, lead, near, far)
        return needed[:, None] - _SLACK, gains

    def _walk(self, made: Integers, last: Integers) -> None:
        moves, length = np.empty((len(last), len(made) + 1), np.int64), math.sqrt(len(made) + 1)
        moves[:, :-1], moves[:, -1] = made, last
        steps = self._rays.first_flips(moves, min(self.outer, self.kth) / length)
        if not len(flipped := np.flatnonzero(steps < np.inf)):
            return
        names = map(tuple, np.sort(moves[flipped], axis=1).tolist())
        self.found.update(zip(names, (steps[flipped] * length).tolist(), strict=True))
        if len(self.found) >= self._k:
            distances = np.fromiter(self.found.values(), np.float64)
            self.kth = float(np.partition(distances, self._k - 1)[self._k - 1]) * (1 + TIE)


def _wanted_of_a_partner(needed: Floats, gains: Floats, free: int) -> tuple[Floats, Floats]:
    """For each candidate but the last: what a later one must gain to join it, and their most.

    The moves that are still free after those two are taken to gain that most.
    """
    best_later = np.maximum.accumulate(gains[:, :0:-1], axis=1)[:, ::-1]
    return needed - gains[:, :-1] - (free - 2) * best_later, best_later


def _partners(gains: Floats, wanted: Floats) -> Booleans:
    """For each column of ``wanted``, the candidates that gain as much against some class."""
    return np.asarray((gains[:, None, :] >= wanted[:, :, None]).any(axis=0))


def moves_of(clusters: Clusters) -> Integers:
    """A row of moves for each cluster, filled up with −1."""
    rows, features = np.nonzero(clusters)
    orders = np.count_nonzero(clusters, axis=1)
    moves = np.full((len(clusters), orders.max(initial=0)), -1)
    places = np.arange(len(rows)) - (np.cumsum(orders) - orders)[rows]
    moves[rows, places] = 2 * features + (clusters[rows, features] > 0)
    return moves


def clusters_of(moves: Integers, dim: int) -> Clusters:
    """The reverse of ``moves_of``."""
    clusters = np.zeros((len(moves), dim), dtype=np.int8)
    rows, places = np.nonzero(moves >= 0)
    features, raised = np.divmod(moves[rows, places], 2)
    clusters[rows, features] = 2 * raised - 1
    return clusters
