"""A key for a model that can only be queried: walk each ray in small steps, then bisect."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from xaibench.core.arrays import Booleans, Clusters, Floats
from xaibench.core.clusters import ClustersLike, as_clusters, directions
from xaibench.core.errors import InputError
from xaibench.core.key import Key
from xaibench.core.limits import DEFAULT_K

COARSE_STEPS = 256
# The fine walk takes as many steps as this many rows allow, but within the two bounds.
_FINE_ROWS, _FEWEST_FINE_STEPS, _MOST_FINE_STEPS = 2**24, 512, 8192
_BISECTIONS = 48
_BATCH_VALUES = 2**18


def fine_steps(clusters: int) -> int:
    """How many steps each of that many rays takes up to the k-th distance."""
    return min(max(_FINE_ROWS // max(clusters, 1), _FEWEST_FINE_STEPS), _MOST_FINE_STEPS)


class RayWalker:
    """Measures flip distances. A flip that is thinner than a step can be missed.

    A coarse walk first finds roughly how far the k-th nearest flip is. Only nearer flips decide
    the truth, so from then on that stretch of every ray is walked in far finer steps.

    Args:
        flips: Tells whether each row of offsets changes the label.
        candidates: Given k, gives clusters that include the k nearest.
    """

    def __init__(
        self,
        flips: Callable[[Floats], Booleans],
        candidates: Callable[[int], ClustersLike],
        dim: int,
        max_distance: float,
    ) -> None:
        self._flips, self._candidates, self._dim = flips, candidates, dim
        self._coarse_step = max_distance / COARSE_STEPS
        self._notes: dict[str, int] = {}

    def as_key(self, *, lists_ties: bool) -> Key:
        return Key(self.distances, self.nearest, False, lists_ties, self._notes)

    def distances(self, clusters: Clusters) -> Floats:
        rays = directions(clusters)
        low, high = self._brackets(rays, self._stops, enough=len(rays))
        found = np.flatnonzero(np.isfinite(high))
        for _ in range(_BISECTIONS if len(found) else 0):
            middle = (low[found] + high[found]) / 2
            flipped = self._flips(rays[found] * middle[:, None])
            high[found[flipped]], low[found[~flipped]] = middle[flipped], middle[~flipped]
        return high

    def nearest(self, k: int) -> Clusters:
        """The k nearest candidates, and any that flip within a step of the k-th."""
        clusters = as_clusters(self._candidates(k), self._dim)
        low, high = self._brackets(directions(clusters), self._stops, enough=k)
        kth = np.sort(high)[:k].max(initial=0)
        near: Clusters = clusters[(low <= kth) & np.isfinite(high)]
        return near

    @cached_property
    def _stops(self) -> Floats:
        """The distances at which rays are tried: fine up to the k-th flip, and coarse after it."""
        if not self._notes:
            self._notes.update(self._coarse_walk())
        inside, parts = self._notes["inside"], self._notes["parts"]
        fine = np.arange(1, inside * parts + 1) / parts
        stops: Floats = np.concatenate([fine, np.arange(inside, COARSE_STEPS) + 1.0])
        return stops * self._coarse_step

    def _coarse_walk(self) -> dict[str, int]:
        """How many coarse steps lie inside the k-th distance, and how many parts each is cut in."""
        if self._flips(np.zeros((1, self._dim)))[0]:
            raise InputError("This space flips at its own source, which must not flip.")
        rays = directions(as_clusters(self._candidates(DEFAULT_K), self._dim))
        coarse = np.arange(1.0, COARSE_STEPS + 1)
        _, high = self._brackets(rays, coarse * self._coarse_step, enough=DEFAULT_K)
        kth = np.sort(high)[:DEFAULT_K].max() if len(high) else math.inf
        inside = round(min(kth / self._coarse_step, COARSE_STEPS))
        return {"inside": inside, "parts": math.ceil(fine_steps(len(rays)) / inside)}

    def _brackets(self, rays: Floats, stops: Floats, enough: int) -> tuple[Floats, Floats]:
        """For each ray, the stop at which it first flips, or infinity, and the stop before that.

        The walk ends one stop after ``enough`` rays have flipped, so that it sees their ties too.
        """
        first = np.full(len(rays), len(stops))
        waiting, start = np.arange(len(rays)), 0
        while len(waiting) and start < len(stops) and (first < start - 1).sum() < enough:
            # Few rays take many steps in one call, and many rays take one step in several calls.
            steps = stops[start : start + max(1, _BATCH_VALUES // (len(waiting) * self._dim))]
            for group in np.array_split(waiting, 1 + len(waiting) * self._dim // _BATCH_VALUES):
                offsets = (rays[group, None, :] * steps[:, None]).reshape(-1, self._dim)
                flipped = self._flips(offsets).reshape(len(group), len(steps))
                hit = flipped.any(axis=1)
                first[group[hit]] = start + flipped[hit].argmax(axis=1)
            waiting, start = waiting[first[waiting] == len(stops)], start + len(steps)
        ends = np.concatenate([[0], stops, [np.inf]])
        return ends[first], ends[first + 1]
