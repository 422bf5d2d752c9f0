"""What the generated families share: a source, units and a background drawn from the instance."""

import hashlib
import math
from functools import partial
from typing import ClassVar

import numpy as np

from xaibench.core.arrays import NOT_FINITE, Clusters, Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.core.errors import InputError
from xaibench.core.key import Key
from xaibench.core.limits import BACKGROUND_ROWS
from xaibench.core.model import Access, Model
from xaibench.core.space import Space

# Instances from here up are drawn at random to verify an entry, and must not be guessed.
FIRST_SECRET_INSTANCE = 2**32


def instance_streams(*key: int) -> tuple[np.random.RandomState, np.random.RandomState]:
    """A stream for what a method sees, and one for the rest. The key ends with the instance.

    A public instance has one stream for both. A stream's output gives its seed away, so those of
    a secret instance are seeded with two hashes, from which neither the instance nor the other
    stream can be worked out.
    """
    if key[-1] < FIRST_SECRET_INSTANCE:
        # NumPy seeds a lone number differently from a list that holds it.
        stream = np.random.RandomState(key if len(key) > 1 else key[0])
        return stream, stream
    seen, hidden = (
        hashlib.sha256(f"{part} {key}".encode()).digest() for part in ("seen", "hidden")
    )
    return (
        np.random.RandomState(np.frombuffer(seen, "<u4")),
        np.random.RandomState(np.frombuffer(hidden, "<u4")),
    )


class Boundary:
    """A family's decision boundary, with the formulas from which its model and its key are made.

    A row's *margin* is how far it lies past the boundary: at least 0 where it flips.

    Args:
        frame: The source and the inverse scale as two rows, which is how the kernels take them.
    """

    family_id: ClassVar[int]

    def __init__(self, frame: Floats, instance: int, stream: np.random.RandomState) -> None:
        self.frame, self.dim, self.instance = frame, frame.shape[1], instance
        self.draw(stream)

    def draw(self, stream: np.random.RandomState) -> None:
        """Draw the family's own parameters."""
        raise NotImplementedError

    def margins(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def margin_slopes(self, rows: Floats) -> Floats:
        """The slopes of each row's margin per unit of offset, if the family has gradients."""
        raise NotImplementedError

    def distances(self, clusters: Clusters) -> Floats:
        raise NotImplementedError

    def nearest(self, k: int) -> Clusters:
        raise NotImplementedError

    def model(self, label: int) -> Model:
        parts = _labels, _probabilities, _gradients
        return Model(*(partial(part, self, label) for part in parts))  # type: ignore[arg-type]

    def key(self) -> Key:
        return Key(self.distances, self.nearest)


class GeneratedSpace(Space):
    """A space that is a pure function of its family, dimension and instance."""

    def __init__(self, family: type[Boundary], dim: int, instance: int, access: Access) -> None:
        seen, hidden = instance_streams(family.family_id, dim, instance)
        scale = 10 ** seen.uniform(-2, 2, dim)
        source = scale * seen.uniform(1, 5, dim) * seen.choice([-1, 1], dim)
        label = int(seen.randint(2))
        self.boundary = family(np.array([source, 1 / scale]), instance, hidden)
        super().__init__(
            source,
            scale,
            label=label,
            black_box=self.boundary.model(label).limited_to(access),
            answer_key=self.boundary.key(),
            # Drawn last from the stream, so that it can wait until a method asks for it.
            make_background=partial(_gaussian_rows, seen, source, scale),
        )

    def __repr__(self) -> str:
        family, instance = type(self.boundary).__name__, self.boundary.instance
        return f"{family}(dim={self.dim}, instance={instance}, access={self.access!r})"


def _gaussian_rows(stream: np.random.RandomState, source: Floats, scale: Floats) -> Floats:
    return source + scale * stream.standard_normal((BACKGROUND_ROWS, len(source)))


def _labels(boundary: Boundary, label: int, rows: Floats) -> Integers:
    return _labels_from_margins(boundary.margins(rows), label)


def _probabilities(boundary: Boundary, label: int, rows: Floats) -> Floats:
    return _probabilities_from_margins(boundary.margins(rows), label)


def _gradients(boundary: Boundary, label: int, rows: Floats) -> tuple[Floats, Floats]:
    margins = boundary.margins(rows)
    probabilities = _probabilities_from_margins(margins, label)
    per_margin = (1 - 2 * label) / (2 * (1 + margins**2) ** 1.5)
    return probabilities, per_margin[:, None] * boundary.margin_slopes(rows) * boundary.frame[1]


@kernel
def _labels_from_margins(margins: Floats, label: int) -> Integers:
    labels = np.empty(len(margins), dtype=np.int64)
    finite = True
    for row in range(len(margins)):
        finite &= math.isfinite(margins[row])
        labels[row] = label ^ int(margins[row] >= 0)
    if not finite:
        raise InputError(NOT_FINITE)
    return labels


@kernel
def _probabilities_from_margins(margins: Floats, label: int) -> Floats:
    probabilities = np.empty((len(margins), 2))
    for row, margin in enumerate(margins):
        if not math.isfinite(margin * margin):
            raise InputError(NOT_FINITE)
        flip = 0.5 + margin / (2 * math.sqrt(1 + margin * margin))
        probabilities[row, 1 - label] = flip
        probabilities[row, label] = 1 - flip
    return probabilities
