"""An ensemble of decision trees as plain arrays."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from xaibench.core.arrays import Floats
from xaibench.core.compiled import kernel
from xaibench.models.classifier import check_finite
from xaibench.models.tree_rays import TreeRays

# Unsigned indices spare the kernels a check for negative ones.
Indices: TypeAlias = NDArray[np.uint32]

# Rows go down a tree in blocks, so that the processor has other rows to work on while one waits.
_BLOCK = 64


@dataclass(frozen=True)
class Trees:
    """The nodes of all trees, numbered through. A class's score is its base plus its leaves.

    Attributes:
        roots: Each tree's first node.
        features, thresholds: A row goes left if that feature is at most that threshold.
        children: Each node's left and right child. A leaf is both of its own children.
        values: A row for each node, with what it adds to each class if it is a leaf.
    """

    roots: Indices
    features: Indices
    thresholds: Floats
    children: Indices
    values: Floats
    base: Floats
    logits: bool

    def scores(self, rows: Floats) -> Floats:
        return _scores(
            rows, self.roots, self.features, self.thresholds, self.children, self.values, self.base
        )

    def rays(self, source: Floats, scale: Floats) -> TreeRays:
        """Restate each split as the move that crosses it from the source, and the step to do so."""
        start = source[self.features]
        raises = start <= self.thresholds
        across = np.where(raises, np.nextafter(self.thresholds, np.inf), self.thresholds)
        with np.errstate(over="ignore"):
            steps = (np.abs(across - start) / scale[self.features]).clip(min=1e-300)
        children = np.where(raises[:, None], self.children, self.children[:, ::-1])
        moves = 2 * self.features + raises
        own = int(self.scores(source[None]).argmax())
        return TreeRays(
            (self.roots, moves, steps, children, self.values, self.base), 2 * len(source), own
        )


@kernel
def _scores(
    rows: Floats,
    roots: Indices,
    features: Indices,
    thresholds: Floats,
    children: Indices,
    values: Floats,
    base: Floats,
) -> Floats:
    scores = np.empty((len(rows), len(base)))
    nodes = np.empty(_BLOCK, dtype=np.uint32)
    for first in range(0, len(rows), _BLOCK):
        block, totals = rows[first : first + _BLOCK], scores[first : first + _BLOCK]
        check_finite(block)
        for row in range(len(block)):
            for each in range(len(base)):
                totals[row, each] = base[each]
        for root in roots:
            for row in range(len(block)):
                nodes[row] = root
            descending = True
            while descending:
                descending = False
                for row in range(len(block)):
                    node = nodes[row]
                    right = np.uint32(block[row, features[node]] > thresholds[node])
                    nodes[row] = child = children[node, right]
                    descending |= children[child, 0] != child
            for each in range(len(base)):
                for row in range(len(block)):
                    totals[row, each] += values[nodes[row], each]
    return scores
