"""Short lists of ids, in an order that does not depend on the CPU's sorting kernel."""

import numpy as np

from xaibench.core.arrays import Floats, Integers


def least(values: Floats, count: int) -> Integers:
    """The places of the ``count`` least values below infinity, least first, ties in order."""
    bar = np.partition(values, count)[count] if count < len(values) else np.inf
    places = np.flatnonzero(values <= bar if bar < np.inf else values < bar)
    # Single precision hides the last digits, in which one machine differs from another.
    return places[np.argsort(values[places].astype(np.float32), kind="stable")[:count]]


def distinct(*lists: Integers) -> Integers:
    """The lists joined, with each id where it first appears."""
    return np.array(list(dict.fromkeys(np.concatenate(lists).tolist())), dtype=np.int64)
