"""The site's picture of the task: a real space with two features, as shapes for an SVG."""

from typing import NamedTuple

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.clusters import directions, to_strings
from xaibench.spaces.registry import make_space

# Chosen because its marks lie well apart, and its nearest cluster moves both features.
SPACE = "sphere", 2, 10
# In the picture's units, from the source in its middle.
_TO_FARTHEST_FLIP = 112
_TO_NAME = 135
_ANGLES = 120
_STEPS = 1000
_VERBS = {"+": "raises", "0": "keeps", "-": "lowers"}


class Ray(NamedTuple):
    """A cluster, the point at which it flips the label, and the point at which it is named."""

    cluster: str
    flip: list[float]
    end: list[float]


class Picture(NamedTuple):
    """The outline of the region that keeps the label, the true ranking, and its first in words."""

    outline: str
    rays: list[Ray]
    nearest: str


def draw_picture() -> Picture:
    space = make_space(*SPACE)
    truth = space.truth().clusters
    distances, along = space.flip_distance(truth), directions(truth)
    unit = _TO_FARTHEST_FLIP / distances.max()

    angles = np.linspace(0, 2 * np.pi, _ANGLES, endpoint=False)
    around = np.column_stack([np.cos(angles), np.sin(angles)])
    steps = np.linspace(0, _TO_NAME / unit, _STEPS)
    offsets = (around[:, None] * steps[:, None]).reshape(-1, 2)
    flipped = space.predict(space.source + space.scale * offsets) != space.label
    first_flips = steps[flipped.reshape(_ANGLES, _STEPS).argmax(axis=1)]
    corners = _on_page(around * first_flips[:, None] * unit)

    names = to_strings(truth)
    flips = _on_page(along * distances[:, None] * unit)
    ends = _on_page(truth * np.float64(_TO_NAME))
    first, second = (_VERBS[sign] for sign in names[0])
    return Picture(
        "M" + " ".join(f"{x},{y}" for x, y in corners) + "z",
        list(map(Ray, names, flips, ends)),
        f"{first} the first feature and {second} the second",
    )


def _on_page(points: Floats) -> list[list[float]]:
    """An SVG's second axis points down."""
    rounded: list[list[float]] = (points * [1, -1]).round(1).tolist()
    return rounded
