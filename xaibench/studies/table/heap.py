"""Python's ``heapq``, compiled, for entries that compare by priority alone.

Published DFEST pushes all of a cluster's neighbours at one priority, so its search order is the
order in which ``heapq`` leaves ties. Numba's own ``heapq`` compares whole tuples, which would break
those ties another way. A heap here is the first ``size`` places of two arrays.
"""

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import inlined


@inlined
def push(priorities: Floats, items: Integers, size: int, priority: float, item: int) -> None:
    """Add an entry at place ``size``, and raise it past every parent of greater priority."""
    place = size
    while place > 0 and priority < priorities[(place - 1) >> 1]:
        parent = (place - 1) >> 1
        priorities[place], items[place] = priorities[parent], items[parent]
        place = parent
    priorities[place], items[place] = priority, item


@inlined
def drop_first(priorities: Floats, items: Integers, size: int) -> None:
    """Remove the first entry, as ``heapq.heappop`` does.

    The smaller child (the right one on a tie) moves up at each level, and the last entry is pushed
    into the leaf that this frees.
    """
    last = size - 1
    place, child = 0, 1
    while child < last:
        child += (child + 1 < last) & (priorities[child] >= priorities[child + 1])
        priorities[place], items[place] = priorities[child], items[child]
        place, child = child, 2 * child + 1
    push(priorities, items, place, priorities[last], items[last])
