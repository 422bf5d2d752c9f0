"""A ReLU network along the rays from a source. It is linear until some unit changes its sign."""

from typing import NamedTuple

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.models.layers import layer_at

# Sign changes that a ray meets within this step of each other are passed together.
_TOGETHER = 1e-12


class NetworkRays(NamedTuple):
    """The ``Rays`` of a network, as a network from each move's step to each other class's lead."""

    parameters: Floats
    widths: Integers

    def first_flips(self, moves: Integers, far: float) -> Floats:
        return _first_flips(self.parameters, self.widths, moves, far)

    def bound(
        self, made: Integers, candidates: Integers, free: int, lead: int, near: float, far: float
    ) -> tuple[Floats, Floats]:
        return _bound(self.parameters, self.widths, made, candidates, free, lead, near, far)


@kernel
def _first_flips(parameters: Floats, widths: Integers, rays: Integers, far: float) -> Floats:
    """Keep each unit's input as a line in the step, and go from one sign change to the next."""
    layers = [layer_at(parameters, widths, layer) for layer in range(len(widths) - 1)]
    last, shape = len(layers) - 1, (len(layers), widths[1:].max())
    intercepts, slopes = np.empty(shape), np.empty(shape)
    # The line that each unit last passed on. Only a change in it has to reach the next layer.
    sent_intercepts, sent_slopes = np.empty(shape), np.empty(shape)
    flips = np.full(len(rays), np.inf)
    for ray in range(len(rays)):
        for layer in range(len(layers)):
            biases = layers[layer][1]
            for unit in range(len(biases)):
                intercepts[layer, unit], slopes[layer, unit] = biases[unit], 0.0
                sent_intercepts[layer, unit] = sent_slopes[layer, unit] = 0.0
        weights = layers[0][0]
        for move in rays[ray]:
            for unit in range(widths[1]):
                slopes[0, unit] += weights[move, unit]

        step = 0.0
        while step <= far:
            reached, end = step + _TOGETHER, np.inf
            for layer in range(last):
                weights = layers[layer + 1][0]
                for unit in range(widths[layer + 1]):
                    intercept, slope = intercepts[layer, unit], slopes[layer, unit]
                    root = -intercept / slope if slope else -np.inf
                    if root > reached:
                        end = min(end, root)
                    if not ((slope > 0) != (root > reached) if slope else intercept > 0):
                        intercept = slope = 0.0
                    shift = intercept - sent_intercepts[layer, unit]
                    turn = slope - sent_slopes[layer, unit]
                    if shift or turn:
                        sent_intercepts[layer, unit], sent_slopes[layer, unit] = intercept, slope
                        for onward in range(weights.shape[1]):
                            intercepts[layer + 1, onward] += shift * weights[unit, onward]
                            slopes[layer + 1, onward] += turn * weights[unit, onward]
            flip = np.inf
            for rival in range(widths[-1]):
                if slopes[last, rival] > 0:
                    flip = min(flip, -intercepts[last, rival] / slopes[last, rival])
            if flip <= min(end, far):
                flips[ray] = max(flip, step, 1e-300)
                break
            step = end
    return flips


@kernel
def _bound(
    parameters: Floats,
    widths: Integers,
    made: Integers,
    candidates: Integers,
    free: int,
    lead: int,
    near: float,
    far: float,
) -> tuple[Floats, Floats]:
    """Bound each lead by a linear function of the moves, as CROWN does (Zhang et al., 2018).

    Once a unit's input is known to lie in a range, its ReLU lies between two lines. Substituting
    those lines backwards bounds the next layer's inputs, and in the end the leads.
    """
    first, at_source = layer_at(parameters, widths, 0)
    last = len(widths) - 2
    # The first layer's input is at_source + step·(the sum of its rows for the ray's moves).
    inputs = np.zeros((len(candidates) + 2, widths[1]))
    for unit in range(widths[1]):
        inputs[-1, unit] = at_source[unit]
    for row in range(len(candidates) + len(made)):
        move = candidates[row] if row < len(candidates) else made[row - len(candidates)]
        for unit in range(widths[1]):
            inputs[min(row, len(candidates)), unit] += first[move, unit]

    # For each unit: the slope of the lower line, and the slope and the intercept of the upper one.
    lines = np.empty((last + 1, 3, widths[1:].max()))
    for layer in range(last + 1):
        units = widths[layer + 1]
        # A hidden unit also needs a lower bound, which is minus an upper bound on its negative.
        weights, constants = _substitute(parameters, widths, lines, layer, layer < last)
        terms = np.dot(inputs, weights)
        if layer == last:
            break
        best = np.full(2 * units, -np.inf)
        for row in range(len(candidates)):
            for column in range(2 * units):
                best[column] = max(best[column], terms[row, column])
            if row == lead - 1:
                # One free move is among those so far, so it counts with the moves that are made.
                for column in range(2 * units):
                    terms[-2, column] += best[column]
        for column in range(2 * units):
            slope = terms[-2, column] + (free - 1) * best[column]
            best[column] = constants[column] + terms[-1, column] + max(near * slope, far * slope)
        for unit in range(units):
            low, high = -best[units + unit], best[unit]
            chord = 1.0 if low >= 0 else 0.0 if high <= 0 else high / (high - low)
            lines[layer, 0, unit] = 1.0 if high > -low else 0.0
            lines[layer, 1, unit], lines[layer, 2, unit] = chord, -chord * min(low, 0.0)

    needed = np.empty(units)
    for rival in range(units):
        # The lead is at most a constant plus step·slope, so ask what slope would bring it to 0.
        shortfall = -(constants[rival] + terms[-1, rival])
        step = far if shortfall > 0 else max(near, 1e-300)
        needed[rival] = shortfall / step - terms[-2, rival]
    return needed, terms[:-2].T


@kernel
def _substitute(
    parameters: Floats, widths: Integers, lines: Floats, layer: int, negatives_too: bool
) -> tuple[Floats, Floats]:
    """Upper bounds on a layer's inputs, a column each, that are linear in the first layer's."""
    units = widths[layer + 1]
    weights = np.zeros((units, units * (1 + negatives_too)))
    for column in range(weights.shape[1]):
        weights[column % units, column] = 1.0 if column < units else -1.0
    constants = np.zeros(weights.shape[1])
    for later in range(layer, 0, -1):
        dense, biases = layer_at(parameters, widths, later)
        constants += np.dot(biases, weights)
        weights = np.dot(dense, weights)
        for unit in range(len(weights)):
            lower, upper = lines[later - 1, 0, unit], lines[later - 1, 1, unit]
            lift = lines[later - 1, 2, unit]
            for column in range(weights.shape[1]):
                weight = weights[unit, column]
                constants[column] += max(weight, 0.0) * lift
                weights[unit, column] = weight * (upper if weight > 0 else lower)
    return weights, constants
