"""A cut through a space, in a plane through the source, as arrays to draw."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import Booleans, Clusters, Floats, Integers
from xaibench.core.clusters import ClustersLike, all_clusters, directions, to_strings
from xaibench.core.errors import InputError, check_integer
from xaibench.core.limits import DEFAULT_K
from xaibench.core.ranking import Ranking, check_answer
from xaibench.core.wording import LONGEST_STRING, difference, moved_features
from xaibench.plots.section import Mark, draw_section

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PIXELS = 500
_IN_PLANE = 1 - 1e-9


class Cuttable(Protocol):
    """What it takes of a space to draw it."""

    dim: int
    source: Floats
    scale: Floats
    label: int
    max_distance: float

    def predict(self, X: ArrayLike) -> Integers: ...
    def flip_distance(self, clusters: ClustersLike) -> Floats: ...
    def truth(self) -> Ranking: ...


def plot_section(
    space: Cuttable, answer: Ranking | None, features: tuple[int, int] | None, ax: Axes | None
) -> Axes:
    """Draw what ``Space.plot`` describes."""
    truth = space.truth().clusters
    given = truth[:0] if answer is None else check_answer(answer, space.dim).clusters[:DEFAULT_K]
    rays = _rays_to_show(truth, given)
    pair = _pair_of_features(features, list(rays.values()), space.dim)
    if pair:
        plane = np.eye(space.dim)[pair]
        labels = [f"offset of feature {feature}" for feature in pair]
        shown = all_clusters(2) @ plane.astype(np.int8)
    else:
        shown = np.array(list(rays.values()))
        along, other = directions(shown)
        across = other - (other @ along) * along
        plane = np.array([along, across / np.linalg.norm(across)])
        first, second = rays
        labels = [f"offset along {first}", f"offset at right angles, towards {second}"]

    distances = space.flip_distance(shown)
    finite = distances[np.isfinite(distances)]
    # A far flip must not shrink the nearest one to a dot.
    extent = 1.4 * min(finite.max(), 10 * finite.min()) if len(finite) else space.max_distance
    nearest = truth[0] if len(truth) else None
    marks = [_marks(space, clusters, nearest, plane) for clusters in (truth, given)]
    return draw_section(
        _flips(space, plane, extent), extent, labels, *marks, wedges=bool(pair), ax=ax
    )


def _rays_to_show(truth: Clusters, given: Clusters) -> dict[str, Clusters]:
    """The nearest true cluster and the answer's first or, if that is on its line, the next."""
    named = [(f"truth {place}", cluster) for place, cluster in enumerate(truth, 1)]
    named[1:1] = [(f"answer {place}", cluster) for place, cluster in enumerate(given, 1)]
    for name, cluster in named[1:]:
        if (cluster != named[0][1]).any() and (cluster != -named[0][1]).any():
            return dict([named[0], (name, cluster)])
    if named and np.count_nonzero(first := named[0][1]) > 1:
        feature = np.flatnonzero(first)[0]
        return dict([named[0], (f"feature {feature}", np.eye(len(first), dtype=np.int8)[feature])])
    return dict(named[:1])


def _pair_of_features(
    features: tuple[int, int] | None, rays: list[Clusters], dim: int
) -> list[int] | None:
    """The two features whose plane to draw: those asked for, or all that the rays move."""
    if features is not None:
        pair = [check_integer("A feature", feature, 0, dim - 1) for feature in features]
        if len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"features must be two different numbers, not {features!r}.")
        return pair
    moved = np.reshape(rays, (-1, dim)).any(axis=0)
    return sorted(np.argsort(~moved, kind="stable")[:2].tolist()) if moved.sum() <= 2 else None


def _flips(space: Cuttable, plane: Floats, extent: float) -> Booleans:
    grid = np.linspace(-extent, extent, _PIXELS)
    lines = (grid[:, None] * plane[0] + height * plane[1] for height in grid)
    return np.array([space.predict(space.source + space.scale * x) != space.label for x in lines])


def _marks(
    space: Cuttable, clusters: Clusters, nearest: Clusters | None, plane: Floats
) -> list[Mark]:
    shadows = directions(clusters) @ plane.T
    lengths = np.linalg.norm(shadows, axis=1)
    return [
        Mark(
            _name(cluster, nearest),
            distance,
            direction=shadow if length > _IN_PLANE else None,
            degrees_off=float(np.degrees(np.arccos(min(length, 1)))),
        )
        for cluster, distance, shadow, length in zip(
            clusters, space.flip_distance(clusters), shadows, lengths, strict=True
        )
    ]


def _name(cluster: Clusters, nearest: Clusters | None) -> str:
    """The cluster's string or, if that is too long to read, the shorter way to describe it."""
    if len(cluster) <= LONGEST_STRING:
        return to_strings(cluster[None])[0]
    unlike = 0 if nearest is None else np.count_nonzero(cluster != nearest)
    if nearest is not None and 0 < unlike < np.count_nonzero(cluster) / 2:
        return f"as truth 1, but {difference(cluster, nearest)}"
    return moved_features(cluster)
