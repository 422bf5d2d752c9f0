"""Dense layers with ReLU between them, as plain arrays. One layer alone is a linear model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import inlined, kernel
from xaibench.models.classifier import check_finite, strongest_other
from xaibench.models.layers import Layer, layer_at, pack
from xaibench.models.network_rays import NetworkRays

# A block's activations stay in the cache from one layer to the next.
_BLOCK = 128


@dataclass(frozen=True)
class Network:
    """The layers, packed as ``layers.pack`` does. The last gives each class's score."""

    parameters: Floats
    widths: Integers
    logits: ClassVar[bool] = True

    @classmethod
    def of(cls, layers: Sequence[Layer]) -> "Network":
        return cls(*pack(layers))

    def scores(self, rows: Floats) -> Floats:
        return _scores(rows, self.parameters, self.widths)

    def slopes(self, rows: Floats, own: int) -> tuple[Floats, Floats]:
        """The scores, and the slopes of the strongest other class's lead over ``own``."""
        return _slopes(rows, self.parameters, self.widths, own)

    def rays(self, source: Floats, scale: Floats) -> NetworkRays:
        """Restate the network with moves as its inputs, and with leads over the source's class."""
        own = int(self.scores(source[None]).argmax())
        layers = [layer_at(self.parameters, self.widths, n) for n in range(len(self.widths) - 1)]
        weights, biases = layers[0]
        signed = np.stack([-scale[:, None] * weights, scale[:, None] * weights], axis=1)
        layers[0] = signed.reshape(2 * len(source), -1), biases + (source[:, None] * weights).sum(0)
        weights, biases = layers[-1]
        layers[-1] = (
            np.delete(weights - weights[:, [own]], own, 1),
            np.delete(biases - biases[own], own),
        )
        return NetworkRays(*pack(layers))


@inlined
def _forward(inputs: Floats, parameters: Floats, widths: Integers, layer: int) -> Floats:
    weights, biases = layer_at(parameters, widths, layer)
    outputs: Floats = np.dot(inputs, weights)
    floor = 0.0 if layer < len(widths) - 2 else -np.inf
    for row in range(len(outputs)):
        for unit in range(len(biases)):
            outputs[row, unit] = max(outputs[row, unit] + biases[unit], floor)
    return outputs


@kernel
def _scores(rows: Floats, parameters: Floats, widths: Integers) -> Floats:
    scores = np.empty((len(rows), widths[-1]))
    for first in range(0, len(rows), _BLOCK):
        check_finite(rows[first : first + _BLOCK])
        block = _forward(rows[first : first + _BLOCK], parameters, widths, 0)
        for layer in range(1, len(widths) - 1):
            block = _forward(block, parameters, widths, layer)
        for row in range(len(block)):
            for each in range(widths[-1]):
                scores[first + row, each] = block[row, each]
    return scores


@kernel
def _slopes(rows: Floats, parameters: Floats, widths: Integers, own: int) -> tuple[Floats, Floats]:
    check_finite(rows)
    outputs = [_forward(rows, parameters, widths, 0)]
    for layer in range(1, len(widths) - 1):
        outputs.append(_forward(outputs[-1], parameters, widths, layer))
    slopes = np.zeros((len(rows), widths[-1]))
    for row in range(len(rows)):
        slopes[row, strongest_other(outputs[-1][row], own)], slopes[row, own] = 1.0, -1.0
    for layer in range(len(widths) - 2, -1, -1):
        slopes = np.dot(slopes, layer_at(parameters, widths, layer)[0].T)
        if layer:
            active = outputs[layer - 1]
            for row in range(len(rows)):
                for unit in range(widths[layer]):
                    slopes[row, unit] *= active[row, unit] > 0
    return outputs[-1], slopes
