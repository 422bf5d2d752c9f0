"""The models as compiled loops. Each reads a row from memory once and returns its margin.

``frame`` holds the source and the inverse scale as two rows. A row with NaN or infinity gets a
margin that is not finite, which is how such a query is noticed without a second pass.
"""

import math

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.compiled import inlined, kernel, prefetch

_CACHE_LINE = 64
_BLOCK_VALUES = 2048
_Triple = tuple[float, float, float]
# Below this dimension the narrow kernels are the quicker ones.
NARROW = 32


@inlined
def _measure(rows: Floats, row: int, frame: Floats, offset: Floats) -> tuple[float, float]:
    """Fill in the row's offset. Return its distance, and the size from which a feature counts."""
    squared = 0.0
    largest_bits = 0
    for feature in range(rows.shape[1]):
        value = (rows[row, feature] - frame[0, feature]) * frame[1, feature]
        offset[feature] = value
        squared += value * value
        # Positive floats order as their bits do, and only the integer maximum vectorises.
        largest_bits = max(largest_bits, np.float64(abs(value)).view(np.int64))  # type: ignore[assignment]
    # Memory would stand idle while the caller works on the offset, so ask for the next row now.
    next_row = np.int64(rows.ctypes.data) + (row + 1) * rows.strides[0]
    for line in range(0, rows.strides[0], _CACHE_LINE):
        prefetch(next_row + line)
    return math.sqrt(squared), np.int64(largest_bits).view(np.float64) / 2


@kernel
def funnel_margins(rows: Floats, frame: Floats, tables: Floats, floors: Floats) -> Floats:
    """Distance minus radius, where radius = min over f of floors[f] + Σᵢ tables[f, cᵢ + 1, i]."""
    margins = np.empty(len(rows))
    offset = np.empty(rows.shape[1])
    for row in range(len(rows)):
        distance, half = _measure(rows, row, frame, offset)
        radius = math.inf
        for funnel in range(len(tables)):
            total = 0.0
            for feature in range(rows.shape[1]):
                down, still = tables[funnel, 0, feature], tables[funnel, 1, feature]
                up, value = tables[funnel, 2, feature], offset[feature]
                total += up if value >= half else down if value <= -half else still
            radius = min(radius, floors[funnel] + total)
        margins[row] = distance - radius
    return margins


@kernel
def chain_margins(
    rows: Floats, frame: Floats, chain: np.ndarray, tables: Floats, floor: float
) -> Floats:
    """Distance minus radius, where radius = floor + Σⱼ tables[j, pair of signs at link j]."""
    margins = np.empty(len(rows))
    offset = np.empty(rows.shape[1])
    states = np.empty(rows.shape[1], dtype=np.uint8)
    for row in range(len(rows)):
        distance, half = _measure(rows, row, frame, offset)
        for feature in range(rows.shape[1]):
            states[feature] = int(offset[feature] > -half) + int(offset[feature] >= half)
        total = 0.0
        before = states[chain[0]]
        for link in range(len(tables)):
            after = states[chain[link + 1]]
            total += tables[link, before, after]
            before = after
        margins[row] = distance - (floor + total)
    return margins


@inlined
def _block_size(rows: Floats) -> int:
    """As many rows as stay in the first cache, since each block has a cost of its own."""
    return max(1, min(len(rows), _BLOCK_VALUES // max(rows.shape[1], 4)))


@inlined
def _measure_block(
    block: Floats, frame: Floats, offsets: Floats, distances: Floats, halves: Floats
) -> None:
    """``_measure`` for a block of rows. The offsets get a column for each row."""
    for row in range(len(block)):
        distances[row] = halves[row] = 0.0
    for feature in range(block.shape[1]):
        origin, inverse_scale, line = frame[0, feature], frame[1, feature], offsets[feature]
        # Apart, since this loop does not vectorise and the next does.
        for row in range(len(block)):
            line[row] = block[row, feature]
        for row in range(len(block)):
            line[row] = value = (line[row] - origin) * inverse_scale
            distances[row] += value * value
            halves[row] = max(halves[row], abs(value))
    for row in range(len(block)):
        distances[row], halves[row] = math.sqrt(distances[row]), halves[row] / 2


@kernel
def narrow_funnel_margins(rows: Floats, frame: Floats, tables: Floats, floors: Floats) -> Floats:
    """``funnel_margins`` for rows too short to fill a vector, which then holds several rows."""
    margins, size = np.empty(len(rows)), _block_size(rows)
    offsets, halves = np.empty((rows.shape[1], size)), np.empty(size)
    totals, radii = np.empty(size), np.empty(size)
    for first in range(0, len(rows), size):
        block, distances = rows[first : first + size], margins[first : first + size]
        _measure_block(block, frame, offsets, distances, halves)
        for funnel in range(len(tables)):
            for row in range(len(block)):
                totals[row] = 0.0
            for feature in range(rows.shape[1]):
                costs, line = _triple(tables[funnel, :, feature]), offsets[feature]
                for row in range(len(block)):
                    totals[row] += _pick(line[row], halves[row], costs)
            floor = floors[funnel]
            for row in range(len(block)):
                radii[row] = min(radii[row] if funnel else math.inf, floor + totals[row])
        for row in range(len(block)):
            distances[row] -= radii[row]
    return margins


@kernel
def narrow_chain_margins(
    rows: Floats, frame: Floats, chain: np.ndarray, tables: Floats, floor: float
) -> Floats:
    """``chain_margins`` for short rows."""
    margins, size = np.empty(len(rows)), _block_size(rows)
    offsets, halves, totals = np.empty((rows.shape[1], size)), np.empty(size), np.empty(size)
    for first in range(0, len(rows), size):
        block, distances = rows[first : first + size], margins[first : first + size]
        _measure_block(block, frame, offsets, distances, halves)
        for row in range(len(block)):
            # The source itself has no largest offset, and counts as moving nothing.
            totals[row], halves[row] = 0.0, halves[row] or math.inf
        for link in range(len(tables)):
            before, after, table = offsets[chain[link]], offsets[chain[link + 1]], tables[link]
            down, still, up = _triple(table[0]), _triple(table[1]), _triple(table[2])
            for row in range(len(block)):
                value, half = after[row], halves[row]
                costs = _pick(value, half, down), _pick(value, half, still), _pick(value, half, up)
                totals[row] += _pick(before[row], half, costs)
        for row in range(len(block)):
            distances[row] -= floor + totals[row]
    return margins


@inlined
def _triple(costs: Floats) -> _Triple:
    return costs[0], costs[1], costs[2]


@inlined
def _pick(value: float, half: float, costs: _Triple) -> float:
    """The cost of a feature's sign in its cluster: down, still or up."""
    return costs[2] if value >= half else costs[0] if value <= -half else costs[1]


@kernel
def plane_margins(rows: Floats, frame: Floats, normal: Floats, threshold: float) -> Floats:
    """normal·u − threshold."""
    margins = np.empty(len(rows))
    for row in range(len(rows)):
        total = 0.0
        for feature in range(rows.shape[1]):
            total += (rows[row, feature] - frame[0, feature]) * frame[1, feature] * normal[feature]
        margins[row] = total - threshold
    return margins


@kernel
def sphere_margins(rows: Floats, frame: Floats, centre: Floats, radius: float) -> Floats:
    """‖u − centre‖ − radius."""
    margins = np.empty(len(rows))
    for row in range(len(rows)):
        squared = 0.0
        for feature in range(rows.shape[1]):
            value = (rows[row, feature] - frame[0, feature]) * frame[1, feature] - centre[feature]
            squared += value * value
        margins[row] = squared
    # Apart, so that the roots are taken several at a time.
    for row in range(len(rows)):
        margins[row] = math.sqrt(margins[row]) - radius
    return margins
