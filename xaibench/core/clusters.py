"""Clusters: directions in {−1, 0, +1}^d, as int8 rows or as strings such as ``+0-0``."""

import itertools
import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from xaibench.core.arrays import Clusters, Floats, as_floats
from xaibench.core.errors import InputError, InvalidAnswer, check_integer
from xaibench.core.limits import MAX_DIM

ClustersLike: TypeAlias = ArrayLike | Sequence[str]

_SYMBOLS = np.frombuffer(b"-0+", dtype=np.uint8)
_SIGNS = np.full(256, 2, dtype=np.int8)
_SIGNS[_SYMBOLS] = (-1, 0, 1)


def cluster_of(offsets: ArrayLike, max_order: int | None = None) -> Clusters:
    """The cluster of each row of offsets: the sign of uᵢ where |uᵢ| ≥ max|u| / 2, and 0 elsewhere.

    Args:
        offsets: One offset (x − source) / scale, or a row for each. Zeros give zeros.
        max_order: Keep only this many of each row's largest offsets.

    Example:
        >>> xb.cluster_of([0.9, -0.2, -0.6]).tolist()
        [1, 0, -1]
    """
    values = as_floats(offsets, "Offsets")
    if values.ndim not in (1, 2) or values.shape[-1] == 0:
        raise InputError(f"Offsets must have shape (n, d) or (d,), not {values.shape}.")
    half = np.abs(values).max(axis=-1, keepdims=True) / 2
    if not np.isfinite(half).all():
        raise InputError("Offsets hold NaN or infinity: pass finite numbers.")
    signs: Clusters = (values >= half).view(np.int8) - (values <= -half).view(np.int8)
    if (
        max_order is not None
        and check_integer("max_order", max_order, 1, MAX_DIM) < signs.shape[-1]
    ):
        smaller = np.argsort(-np.abs(values), axis=-1, kind="stable")[..., max_order:]
        np.put_along_axis(signs, smaller, 0, axis=-1)
    return signs


def as_clusters(clusters: ClustersLike, dim: int | None = None) -> Clusters:
    """Read arrays or strings as an n × d int8 matrix, of width ``dim`` if that is given."""
    try:
        array = np.asarray(clusters)
    except ValueError:
        raise InvalidAnswer("Clusters must all have the same length.") from None
    if array.size == 0:
        return np.zeros((0, dim or (array.shape[1] if array.ndim == 2 else 0)), dtype=np.int8)
    if array.ndim < 2 and isinstance(array.flat[0], str):
        array = _parse([str(text) for text in array.flat])
    array = np.atleast_2d(array)
    if array.ndim != 2:
        raise InvalidAnswer(f"Clusters must have shape (n, d), not {array.shape}.")
    if array.dtype.kind not in "biuf" or not ((array == 0) | (array == 1) | (array == -1)).all():
        raise InvalidAnswer(
            "Clusters may hold only -1, 0 and +1, or be strings such as '+0-0'. To rank slopes or "
            "attributions, use Ranking.from_slopes or Ranking.from_attributions."
        )
    if dim is not None and array.shape[1] != dim:
        raise InvalidAnswer(
            f"Clusters must have one entry for each of the {dim} features, not {array.shape[1]}."
        )
    return np.ascontiguousarray(array, dtype=np.int8)


def _parse(strings: list[str]) -> Clusters:
    if len({len(text) for text in strings}) > 1:
        raise InvalidAnswer("Clusters must all have the same length.")
    symbols = np.frombuffer("".join(strings).encode("ascii", "replace"), dtype=np.uint8)
    return _SIGNS[symbols].reshape(len(strings), len(strings[0]))


def to_strings(clusters: Clusters) -> list[str]:
    return [row.tobytes().decode("ascii") for row in _SYMBOLS[clusters + 1]]


def directions(clusters: Clusters) -> Floats:
    """The unit vector along each cluster's ray."""
    orders = np.count_nonzero(clusters, axis=1)
    if not orders.all():
        raise InvalidAnswer("A cluster cannot be all zero: it must move at least one feature.")
    unit: Floats = clusters / np.sqrt(orders)[:, None]
    return unit


def first_occurrences(clusters: Clusters) -> list[int]:
    """The rows at which each distinct non-zero cluster first appears."""
    first: dict[bytes, int] = {}
    for row, cluster in enumerate(clusters):
        first.setdefault(cluster.tobytes(), row)
    first.pop(bytes(clusters.shape[1]), None)
    return list(first.values())


def count_clusters(dim: int, max_order: int) -> int:
    """How many clusters move at most ``max_order`` features."""
    if max_order >= dim:
        return int(3**dim) - 1
    return sum(math.comb(dim, order) << order for order in range(1, max_order + 1))


def all_clusters(dim: int, max_order: int | None = None) -> Clusters:
    """Every cluster that moves at most ``max_order`` features: by default, all 3^d − 1."""
    blocks = []
    for order in range(1, min(max_order or dim, dim) + 1):
        features = np.array(list(itertools.combinations(range(dim), order)))
        signs = np.array(list(itertools.product((-1, 1), repeat=order)), dtype=np.int8)
        block = np.zeros((len(features), len(signs), dim), dtype=np.int8)
        np.put_along_axis(block, features[:, None, :], signs[None], axis=2)
        blocks.append(block.reshape(-1, dim))
    return np.vstack(blocks)
