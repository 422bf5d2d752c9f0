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
_ONE = np.uint32(1)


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
    size = min(len(rows), _BLOCK)
    nodes, totals = np.empty(size, dtype=np.uint32), np.empty((len(base), size))
    # A feature's values lie side by side, so that all rows can take a root's split at once.
    columns, onward = np.empty((rows.shape[1], size)), children.reshape(-1)
    for first in range(0, len(rows), _BLOCK):
        block = rows[first : first + _BLOCK]
        count = np.uint32(len(block))
        check_finite(block)
        for row in range(count):
            for feature in range(rows.shape[1]):
                columns[feature, row] = block[row, feature]
            for each in range(len(base)):
                totals[each, row] = base[each]
        for root in roots:
            line, threshold = columns[features[root]], thresholds[root]
            left, right = children[root, 0], children[root, 1]
            for row in range(count):
                nodes[row] = right if line[row] > threshold else left
            for unsettled in range(count):
                while onward[nodes[unsettled] << _ONE] != nodes[unsettled]:
                    for row in range(unsettled, count):
                        node = nodes[row]
                        goes_right = columns[features[node], row] > thresholds[node]
                        nodes[row] = onward[(node << _ONE) | np.uint32(goes_right)]
            for each in range(len(base)):
                for row in range(count):
                    totals[each, row] += values[nodes[row], each]
        for row in range(count):
            for each in range(len(base)):
                scores[first + row, each] = totals[each, row]
    return scores
