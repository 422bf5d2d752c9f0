"""DFEST as the poster's authors ran it, flaws included. It has no budget, so it is no ``Method``.

Every point that the search visits is a cluster times one positive number, its *stretch*. Points are
kept in that form, and each one that counts as a query is still put to the model in full.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numba
import numpy as np

from xaibench.core.arrays import Clusters, Floats
from xaibench.core.compiled import inlined, kernel
from xaibench.core.limits import DEFAULT_K
from xaibench.core.ranking import Ranking
from xaibench.spaces.kernels import funnel_margins
from xaibench.spaces.published import Published
from xaibench.studies.table import heap

_STRIDE_PER_FEATURE = 25
_STRIDES = 3
_SHRINK = 1 - np.arange(1, 100) / 100
# Few enough that a batch of queries stays in the processor's cache.
_BATCH_VALUES = 2**16


class Points(NamedTuple):
    """The rows ``clusters * stretches[:, None]``."""

    clusters: Clusters
    stretches: Floats


def published_dfest(
    space: Published, precursors: int, clusters: int, rng: np.random.Generator
) -> tuple[Ranking, int]:
    """The answer and the number of queries, with P ``precursors`` and A ``clusters``."""
    points, uniform_queries = uniform_search(space, precursors, draw_directions(rng, space.dim))
    answer, cluster_queries = cluster_search(space, points, clusters)
    return answer, uniform_queries + cluster_queries


def draw_directions(rng: np.random.Generator, dim: int) -> Iterator[Clusters]:
    """Endless batches of directions, with −1, 0 and +1 at odds of ¼, ½ and ¼."""
    rows = min(1024, _BATCH_VALUES // dim)
    while True:
        bits = np.unpackbits(np.frombuffer(rng.bytes(rows * dim // 4 + 1), dtype=np.uint8))
        up, down = bits[: 2 * rows * dim].view(np.int8).reshape(2, rows, dim)
        yield up - down


def uniform_search(
    space: Published, wanted: int, batches: Iterator[Clusters]
) -> tuple[Points, int]:
    """Find ``wanted`` precursors: points along random directions where the label has flipped.

    The published search tries one direction at a time, so the unused rest of our last batch is not
    counted as queries.
    """
    kept = Points(np.empty((wanted, space.dim), dtype=np.int8), np.empty(wanted))
    stride = float(_STRIDE_PER_FEATURE * space.dim)
    count = queries = 0
    while count < wanted:
        directions = next(batches)
        strides = np.zeros(len(directions), dtype=np.int64)
        waiting = np.arange(len(directions))
        for taken in range(1, _STRIDES + 1):
            strides[waiting] = taken
            waiting = waiting[space.predict(directions[waiting] * (stride * taken)) == 0]
        flipped = np.delete(np.arange(len(directions)), waiting)[: wanted - count]
        kept.clusters[count : count + len(flipped)] = directions[flipped]
        kept.stretches[count : count + len(flipped)] = stride * strides[flipped]
        count += len(flipped)
        queries += int(strides[: flipped[-1] + 1].sum() if count == wanted else strides.sum())
    return kept, queries


def cluster_search(
    space: Published, precursors: Points, wanted: int, k: int = DEFAULT_K
) -> tuple[Ranking, int]:
    """Record up to ``wanted`` clusters, best first, and answer with the k nearest of them."""
    clusters, distances, queries = _record(*precursors, wanted, space.kernel_arguments)
    nearest = np.argsort(distances, kind="stable")[:k]
    return Ranking(clusters[nearest], distances[nearest]), queries


# Unlike the other kernels, this is compiled without fastmath. Rounding decides the order of the
# search, so equal distances must come out exactly equal.
@numba.njit(fastmath=False)
def _distance(order: int, stretch: float) -> float:
    return math.sqrt(order * (stretch * stretch))


@inlined
def _flips(
    cluster: Clusters, stretch: float, query: Floats, model: tuple[Floats, Floats, Floats]
) -> bool:
    for feature in range(len(cluster)):
        query[0, feature] = cluster[feature] * stretch
    return bool(funnel_margins(query, model[0], model[1], model[2])[0] >= 0)


@inlined
def _order(cluster: Clusters) -> int:
    order = 0
    for feature in range(len(cluster)):
        order += cluster[feature] != 0
    return order


@inlined
def _enter(cluster: Clusters, recorded: Clusters, count: int, slots: np.ndarray) -> bool:
    """Record the cluster as row ``count``, unless the hash table ``slots`` shows that it is in."""
    code = 0
    for sign in cluster:
        code = 31 * code + int(sign)
    slot = code % len(slots)
    while slots[slot] >= 0:
        if np.array_equal(recorded[slots[slot]], cluster):
            return False
        slot = (slot + 1) % len(slots)
    slots[slot], recorded[count] = count, cluster
    return True


@kernel
def _record(
    precursors: Clusters, stretches: Floats, wanted: int, model: tuple[Floats, Floats, Floats]
) -> tuple[Clusters, Floats, int]:
    """The recorded clusters in order, their distances, and the number of queries.

    A heap item below P is a precursor's row. P + 2d·row + 2·feature + down is the recorded cluster
    at that row, with that feature moved a step up (down = 0) or down (down = 1).
    """
    size, dim = precursors.shape
    first_neighbour = size
    priorities = np.empty(size + 2 * dim * wanted)
    items = np.empty(len(priorities), dtype=np.int64)
    for row in range(size):
        heap.push(priorities, items, row, _distance(_order(precursors[row]), stretches[row]), row)

    recorded = np.empty((wanted, dim), dtype=np.int8)
    distances = np.empty(wanted)
    slots = np.full(4 * wanted + 1, -1)
    cluster, query = np.empty(dim, dtype=np.int8), np.empty((1, dim))
    count = queries = 0
    while size and count < wanted:
        priority, item = priorities[0], items[0]
        heap.drop_first(priorities, items, size)
        size -= 1
        if item < first_neighbour:
            origin, stretch, move = precursors[item], stretches[item], -1
        else:
            row, move = divmod(item - first_neighbour, 2 * dim)
            # As published: this puts a neighbour at r·√(order/d), usually too near to flip.
            origin, stretch = recorded[row], priority / math.sqrt(dim)
        for feature in range(dim):
            cluster[feature] = origin[feature]
        if move >= 0:
            cluster[move // 2] += 1 - 2 * (move % 2)

        queries += 1
        if not (_flips(cluster, stretch, query, model) and _enter(cluster, recorded, count, slots)):
            continue
        order = _order(cluster)
        distances[count] = _distance(order, stretch)
        for factor in _SHRINK:
            queries += 1
            if not _flips(cluster, factor * stretch, query, model):
                break
            priority = distances[count] = _distance(order, factor * stretch)
        for move in range(2 * dim):
            if cluster[move // 2] != 1 - 2 * (move % 2):
                item = first_neighbour + 2 * dim * count + move
                heap.push(priorities, items, size, priority, item)
                size += 1
        count += 1
    return recorded[:count], distances[:count], queries
