"""What the standard families share: a source, units and a background drawn from the instance."""

from functools import cached_property
from typing import ClassVar

import numpy as np

from xaibench.core.arrays import Booleans, Floats, read_only
from xaibench.core.space import BACKGROUND_ROWS, Space


def instance_stream(*key: int) -> np.random.RandomState:
    """A frozen NumPy stream. The last number of the key may take up to 64 bits."""
    high, low = divmod(key[-1], 2**32)
    return np.random.RandomState([*key[:-1], low, high] if high else key)


class GeneratedSpace(Space):
    """A space that is a pure function of its family, dimension and instance."""

    family_id: ClassVar[int]

    def __init__(self, dim: int, instance: int, soft: bool = False) -> None:
        self.instance = instance
        self.soft = soft
        self._stream = stream = instance_stream(self.family_id, dim, instance)
        scale = 10 ** stream.uniform(-2, 2, dim)
        source = scale * stream.uniform(1, 5, dim) * stream.choice([-1, 1], dim)
        super().__init__(source, scale, label=int(stream.randint(2)))
        # Kernels take the source and the inverse scale as one array: each argument costs time.
        self._frame = np.array([source, 1 / scale])
        self.draw(stream)

    def draw(self, stream: np.random.RandomState) -> None:
        """Draw the family's own parameters."""
        raise NotImplementedError

    def flips(self, offsets: Floats) -> Booleans:
        return np.not_equal(self.predict(self.source + self.scale * offsets), self.label)

    @cached_property
    def background(self) -> Floats:
        # Drawn last from the stream, so that it can wait until a method asks for it.
        offsets = self._stream.standard_normal((BACKGROUND_ROWS, self.dim))
        return read_only(self.source + self.scale * offsets)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(dim={self.dim}, instance={self.instance}, soft={self.soft})"
