"""A fitted estimator, with the steps before it, restated as arrays over the features that move.

An estimator's *inputs* are the numbers that it sees, after a pipeline has scaled and encoded a row.
Some follow the features that move. The others are constants of the row that is being explained.
"""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.models.layers import Layer
from xaibench.models.network import Network
from xaibench.models.network_readers import read_layers
from xaibench.models.tree_readers import Ensemble, read_ensemble
from xaibench.models.trees import Trees

# From values of the features to the estimator's inputs, a row for each.
Encode: TypeAlias = Callable[[Floats], Floats]

# Thresholds are sought this many standard deviations around a row.
_SPAN = 1e6


class Unreadable(Exception):
    """The model is of no kind that has an exact key. The message says why."""


def read_estimator(
    estimator: Any, encode: Encode, typical: Floats, scale: Floats
) -> "NetworkReading | TreeReading":
    """Read an estimator. The caller must check the result against the model's own output.

    Args:
        typical: Values of the features, around which ``encode`` is probed.
        scale: Each feature's standard deviation.
    """
    if ensemble := read_ensemble(estimator):
        return TreeReading(ensemble, encode, typical, scale)
    if layers := read_layers(estimator):
        return NetworkReading(layers, encode, typical, scale)
    name = getattr(estimator, "__name__", type(estimator).__name__)
    raise Unreadable(f"{name} is no tree ensemble, linear model or ReLU network that can be read")


class NetworkReading:
    """Takes the steps before the network to be linear, and folds them into its first layer."""

    def __init__(self, layers: list[Layer], encode: Encode, typical: Floats, scale: Floats) -> None:
        self._layers = layers
        inputs = encode(np.vstack([typical, typical + np.diag(scale)]))
        self._slopes = (inputs[1:] - inputs[0]) / ((typical + scale) - typical)[:, None]

    def at(self, source: Floats, inputs: Floats) -> Network:
        """The network around a row, from its features and the inputs that it gives."""
        weights, biases = self._layers[0]
        first = self._slopes @ weights, biases + (inputs - source @ self._slopes) @ weights
        return Network.of([first, *self._layers[1:]])


class TreeReading:
    """Takes each input to rise or fall with one feature, and restates thresholds in its units."""

    def __init__(self, ensemble: Ensemble, encode: Encode, typical: Floats, scale: Floats) -> None:
        trees = ensemble.trees
        sizes = [len(tree.left) for tree in trees]
        roots = np.cumsum(sizes) - sizes
        left, right, columns, thresholds, missing_left, values = (
            np.concatenate(part) for part in list(zip(*trees, strict=True))[:-1]
        )
        splits = left >= 0
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children[~splits] = np.flatnonzero(~splits)[:, None]
        self._columns = np.where(splits, columns, 0)
        self._thresholds, self._missing_left = thresholds.astype(np.float64), missing_left > 0
        self._precision = ensemble.precision
        self._categories = {
            root + node: split
            for root, tree in zip(roots, trees, strict=True)
            for node, split in tree.categories.items()
        }

        followed, falls = _followed_features(encode, typical, scale)
        features = followed[self._columns]
        self._moving = moving = splits & (features >= 0)
        self._has_constants = bool((splits & ~moving).any())
        if moving[list(self._categories)].any():
            raise Unreadable("the model takes a column of numbers for categories")
        restated = np.zeros(len(left))
        restated[moving] = self._restate(encode, typical, scale, followed, falls)
        swapped = moving & falls[self._columns]
        children[swapped] = children[swapped, ::-1]

        nodes = roots, np.where(moving, features, 0), children
        firsts, tested, onward = (indices.astype(np.uint32) for indices in nodes)
        base, logits = np.zeros(values.shape[1]), ensemble.raw is not None
        self._trees = Trees(firsts, tested, restated, onward, values, base, logits)
        if ensemble.raw:
            self._trees = replace(self._trees, base=self._base(ensemble.raw, encode, typical))

    def at(self, source: Floats, inputs: Floats) -> Trees:
        """The trees around a row, with every split on one of its constants settled."""
        if not self._has_constants:
            return self._trees
        seen = inputs.astype(self._precision)[self._columns]
        goes_left = seen <= self._thresholds
        for node, (codes, codes_go_left) in self._categories.items():
            goes_left[node] = (seen[node] in codes) == codes_go_left
        settled = np.where(np.where(np.isnan(seen), self._missing_left, goes_left), np.inf, -np.inf)
        thresholds = np.where(self._moving, self._trees.thresholds, settled)
        return replace(self._trees, thresholds=thresholds)

    def _base(self, raw: Callable[[Floats], Any], encode: Encode, typical: Floats) -> Floats:
        """What a booster adds to its trees, which each library stores in a way of its own."""
        inputs = encode(typical[None])
        with warnings.catch_warnings(action="ignore"):  # The inputs have lost their names.
            logits = np.ravel(raw(inputs)).astype(np.float64)
        logits = np.append(0.0, logits) if len(logits) == 1 else logits
        base: Floats = logits - self.at(typical, inputs[0]).scores(typical[None])[0]
        return base

    def _restate(
        self, encode: Encode, typical: Floats, scale: Floats, followed: Integers, falls: Any
    ) -> Floats:
        """For each moving split, the greatest value of its feature that is on the lower side.

        Bisecting over the floats themselves takes in every rounding on the way, float32's too.
        """
        splits = self._columns[self._moving] + 1j * self._thresholds[self._moving].clip(
            -1e300, 1e300
        )
        distinct, split_of_node = np.unique(splits, return_inverse=True)
        columns, thresholds = distinct.real.astype(np.int64), distinct.imag
        features = followed[columns]
        # One row of a probe tries a threshold of every feature.
        by_feature = np.argsort(features, kind="stable")
        rows, in_order = np.empty(len(features), dtype=np.int64), features[by_feature]
        rows[by_feature] = np.arange(len(rows)) - np.searchsorted(in_order, in_order)
        probe = np.tile(typical, (rows.max(initial=0) + 1, 1))

        low, high = (_ranks(typical + side * _SPAN * scale)[features] for side in (-1, 1))
        while (low + 1 < high).any():
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            probe[rows, features] = _ranks(middle).view(np.float64)
            goes_left = encode(probe)[rows, columns].astype(self._precision) <= thresholds
            lower = goes_left != falls[columns]
            low, high = np.where(lower, middle, low), np.where(lower, high, middle)
        return _ranks(low).view(np.float64)[split_of_node]


def _followed_features(encode: Encode, typical: Floats, scale: Floats) -> tuple[Integers, Any]:
    """The feature that each input follows, or −1, and whether it falls as that feature rises."""
    low, high = (encode(typical + side * _SPAN * np.diag(scale)) for side in (-1, 1))
    changes = np.nan_to_num(high - low)
    if (np.count_nonzero(changes, axis=0) > 1).any():
        raise Unreadable("a step of the pipeline mixes the features before the trees see them")
    return np.where(changes.any(axis=0), np.abs(changes).argmax(axis=0), -1), changes.sum(0) < 0


def _ranks(values: Floats | Integers) -> Integers:
    """Integers that are in the order of the floats, with none between. It is its own inverse."""
    bits = values.view(np.int64)
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)
