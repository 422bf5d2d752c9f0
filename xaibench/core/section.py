"""A cut through a space, in the plane of two features, as arrays to draw."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.clusters import all_clusters, directions, to_strings
from xaibench.core.errors import InputError, check_integer
from xaibench.core.ranking import Ranking, check_answer
from xaibench.plots.section import Mark, draw_section

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from xaibench.core.space import Space

_PIXELS = 500
_LONGEST_STRING = 16


def plot_section(
    space: Space, answer: Ranking | None, features: tuple[int, int] | None, ax: Axes | None
) -> Axes:
    """Draw what ``Space.plot`` describes."""
    truth = space.truth().clusters
    if features is None:
        pair = np.sort(np.argsort(-np.abs(truth).sum(axis=0), kind="stable")[:2]).tolist()
    else:
        pair = [check_integer("A feature", feature, 0, space.dim - 1) for feature in features]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"features must be two different numbers, not {features!r}.")

    in_plane = np.zeros((8, space.dim), dtype=np.int8)
    in_plane[:, pair] = all_clusters(2)
    distances = space.flip_distance(in_plane)
    finite = distances[np.isfinite(distances)]
    extent = 1.4 * finite.max() if len(finite) else space.max_distance

    grid = np.linspace(-extent, extent, _PIXELS)
    offsets = np.zeros((_PIXELS, space.dim))
    offsets[:, pair[0]] = grid
    flipped = np.empty((_PIXELS, _PIXELS), dtype=bool)
    for line, height in enumerate(grid):
        offsets[:, pair[1]] = height
        flipped[line] = space.predict(space.source + space.scale * offsets) != space.label

    given = truth[:0] if answer is None else check_answer(answer, space.dim).clusters[:8]
    rays = dict(zip(to_strings(all_clusters(2)), directions(all_clusters(2)), strict=True))
    marks = [_marks(space, clusters, pair, extent) for clusters in (truth, given)]
    return draw_section(flipped, extent, pair, rays, *marks, ax=ax)


def _marks(space: Space, clusters: Clusters, pair: list[int], extent: float) -> list[Mark]:
    """Where each cluster's ray flips, if that ray lies in the plane."""
    distances = space.flip_distance(clusters)
    positions: Floats = directions(clusters) * np.minimum(distances, 0.75 * extent)[:, None]
    outside = np.count_nonzero(np.delete(clusters, pair, axis=1), axis=1)
    return [
        Mark(_name(cluster), distance, None if hidden else position[pair])
        for cluster, distance, hidden, position in zip(
            clusters, distances, outside, positions, strict=True
        )
    ]


def _name(cluster: Clusters) -> str:
    """The cluster's string or, if that is too long to read, the first features that it moves."""
    name = to_strings(cluster[None])[0]
    if len(name) <= _LONGEST_STRING:
        return name
    moves = [f"{sign}{feature}" for feature, sign in enumerate(name) if sign != "0"]
    return " ".join(moves[:4]) + (f" … ({len(moves)})" if len(moves) > 4 else "")
