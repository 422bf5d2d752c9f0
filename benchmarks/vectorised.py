"""The models in plain vectorised NumPy: the baseline for the compiled kernels."""

import numpy as np


def predictor(family, space):
    """A function from rows to labels, with all that does not depend on the rows prepared."""
    flips = {"coupled": _chain, "plane": _plane, "sphere": _sphere}.get(family, _funnels)(space)
    source, inverse_scale = space.source, 1 / space.scale

    def predict(rows):
        # Short rows are handled sooner as columns, along which NumPy's inner loops then run.
        offsets = np.subtract(rows, source, order="F" if space.dim < 32 else "C")
        offsets *= inverse_scale
        return flips(offsets) ^ space.label

    return predict


def _lengths(offsets):
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def _sides(offsets):
    half = np.abs(offsets).max(axis=1, keepdims=True) / 2
    return offsets <= -half, offsets >= half


def _funnels(space):
    down, still, up = space.boundary.radii.tables.transpose(1, 2, 0)
    floors, extra_down, extra_up = (
        space.boundary.radii.floors + still.sum(axis=0),
        down - still,
        up - still,
    )

    def flips(offsets):
        lowered, raised = _sides(offsets)
        return _lengths(offsets) >= (floors + lowered @ extra_down + raised @ extra_up).min(axis=1)

    return flips


def _chain(space):
    slope = 0.7 * space.dim**0.5 / (space.boundary.mean_cost - space.boundary.least_cost)
    floor = 0.3 * space.dim**0.5 - slope * space.boundary.least_cost
    tables, starts = slope * space.boundary.tables.ravel(), 9 * np.arange(space.dim - 1) + 4

    def flips(offsets):
        lowered, raised = _sides(offsets)
        signs = (raised.view(np.int8) - lowered.view(np.int8))[:, space.boundary.chain]
        costs = tables.take(starts + (3 * signs[:, :-1] + signs[:, 1:]))
        return _lengths(offsets) >= floor + costs.sum(axis=1)

    return flips


def _plane(space):
    return lambda offsets: offsets @ space.boundary.axis >= space.boundary.threshold


def _sphere(space):
    shift = space.boundary.eccentricity * space.boundary.axis
    return lambda offsets: _lengths(np.add(offsets, shift, out=offsets)) >= space.boundary.radius
