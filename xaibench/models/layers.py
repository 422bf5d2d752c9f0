"""Dense layers packed into two arrays, which a kernel takes far sooner than a list of them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel

# The weights, with a row for each input, and the biases.
Layer: TypeAlias = tuple[Floats, Floats]


def pack(layers: Sequence[Layer]) -> tuple[Floats, Integers]:
    """All parameters in one vector, and the width of the input and of each layer."""
    parameters = np.concatenate([part.ravel() for layer in layers for part in layer])
    widths = [len(layers[0][0]), *(len(biases) for _, biases in layers)]
    return parameters.astype(np.float64), np.array(widths, dtype=np.int64)


@kernel
def layer_at(parameters: Floats, widths: Integers, layer: int) -> Layer:
    start = 0
    for earlier in range(layer):
        start += (widths[earlier] + 1) * widths[earlier + 1]
    inputs, units = widths[layer], widths[layer + 1]
    end = start + inputs * units
    return parameters[start:end].reshape(inputs, units), parameters[end : end + units]
