"""Trees along the rays from a source. The scores change only where a ray crosses a threshold."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.models.classifier import is_beaten

# The roots; for each node the move that crosses its split, the step at which it does, and the child
# on the source's side before the other; the leaves' values; and the base scores.
Splits: TypeAlias = tuple[Any, Any, Floats, Any, Floats, Floats]

# Thresholds that a ray meets within rounding of each other are crossed together.
_TOGETHER = 1 + 1e-12
_OUT, _CANDIDATE, _MADE = 0, 1, 2


class TreeRays(NamedTuple):
    """The ``Rays`` of a tree ensemble, from a source of class ``own``."""

    splits: Splits
    move_count: int
    own: int

    def first_flips(self, moves: Integers, far: float) -> Floats:
        return _first_flips(self.splits, self.move_count, self.own, moves, far)

    def bound(
        self, made: Integers, candidates: Integers, free: int, lead: int, near: float, far: float
    ) -> tuple[Floats, Floats]:
        roles = np.zeros(self.move_count, dtype=np.uint8)
        roles[candidates], roles[made] = _CANDIDATE, _MADE
        needed, gains = _bound(self.splits, self.own, roles, free, far * _TOGETHER)
        return needed, gains[:, candidates]


@kernel
def _first_flips(splits: Splits, move_count: int, own: int, rays: Integers, far: float) -> Floats:
    """Go from threshold to threshold, and descend again only the trees whose path ends there."""
    roots, moves, steps, children, values, base = splits
    flips = np.full(len(rays), np.inf)
    moving = np.zeros(move_count, dtype=np.bool_)
    leaves, ends = np.empty_like(roots), np.empty(len(roots))
    scores = np.empty(len(base))
    for ray in range(len(rays)):
        for move in rays[ray]:
            moving[move] = True
        ends[:] = step = 0.0
        while step <= far:
            reached, next_step = step * _TOGETHER, np.inf
            for tree in range(len(roots)):
                if ends[tree] <= reached:
                    node, end = roots[tree], np.inf
                    while children[node, 0] != node:
                        crossing = steps[node] if moving[moves[node]] else np.inf
                        if crossing > reached:
                            end = min(end, crossing)
                        node = children[node, int(crossing <= reached)]
                    leaves[tree], ends[tree] = node, end
                next_step = min(next_step, ends[tree])
            # Summed afresh and in the order of the model's own sum, so that ties fall alike.
            for each in range(len(base)):
                scores[each] = base[each]
            for leaf in leaves:
                for each in range(len(base)):
                    scores[each] += values[leaf, each]
            if is_beaten(scores, own):
                flips[ray] = step
                break
            step = next_step
        for move in rays[ray]:
            moving[move] = False
    return flips


@kernel
def _bound(splits: Splits, own: int, roles: Any, free: int, far: float) -> tuple[Floats, Floats]:
    """Let every tree take its best leaf, as if the trees did not have to agree on a step.

    A tree starts from the best leaf that the moves already made can reach. What a better leaf adds
    to that is split evenly among the candidates that it needs, and each candidate is credited
    with its largest share in each tree.
    """
    roots, moves, steps, children, values, base = splits
    classes = len(base)
    leads, gains = base - base[own], np.zeros((classes, len(roles)))
    shares = np.zeros(len(roles))
    # A row is a node that can be reached, how many candidates that needs, and which.
    paths = np.empty((256, 2 + free), dtype=np.int64)
    for root in roots:
        paths[0, 0], paths[0, 1], count, path = root, 0, 1, 0
        while path < count:
            node, used = paths[path, 0], paths[path, 1]
            if children[node, 0] == node:
                path += 1
                continue
            paths[path, 0], move = children[node, 0], moves[node]
            if roles[move] == _OUT or steps[node] > far:
                continue
            is_new = roles[move] == _CANDIDATE
            for place in range(used):
                is_new &= paths[path, 2 + place] != move
            if used + is_new <= free:
                if count == len(paths):
                    paths = np.concatenate((paths, paths))
                for place in range(used):
                    paths[count, 2 + place] = paths[path, 2 + place]
                if is_new:
                    paths[count, 2 + used] = move
                paths[count, 0], paths[count, 1] = children[node, 1], used + is_new
                count += 1

        for rival in range(classes):
            if rival == own:
                continue
            start = -np.inf
            for path in range(count):
                if paths[path, 1] == 0:
                    start = max(start, values[paths[path, 0], rival] - values[paths[path, 0], own])
            leads[rival] += start
            for path in range(count):
                leaf, used = paths[path, 0], paths[path, 1]
                for place in range(2, 2 + used):
                    share = (values[leaf, rival] - values[leaf, own] - start) / used
                    shares[paths[path, place]] = max(shares[paths[path, place]], share)
            for path in range(count):
                for place in range(2, 2 + paths[path, 1]):
                    gains[rival, paths[path, place]] += shares[paths[path, place]]
                    shares[paths[path, place]] = 0.0
    leads[own] = -np.inf
    return -leads, gains
