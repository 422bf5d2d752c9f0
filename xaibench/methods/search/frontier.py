"""DFEST's second phase: keep the k nearest clusters, and try the neighbours of each."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.core.ranking import Ranking
from xaibench.methods.search.ledger import GUESS, HIGH, LOW, Ledger
from xaibench.methods.search.neighbours import neighbours

# Brackets that still overlap at this share of their distance are left as ties.
ROUGH_TIE = 1e-6
EXACT_TIE = 1e-10


class Frontier:
    """A best-first search in which a cluster costs one query unless it is among the k nearest."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.k = ledger.problem.k
        self._expanded: set[int] = set()

    def leaders(self, count: int | None = None) -> Integers:
        """The clusters that are nearest as far as is known, nearest first."""
        return _least(self.ledger.guess[: len(self.ledger)], count or self.k)

    def unexpanded(self, count: int | None = None) -> Integers:
        """Those of the leaders that flip and whose neighbours have not been tried."""
        waiting = [ray for ray in self.leaders(count).tolist() if ray not in self._expanded]
        ids = np.array(waiting, dtype=np.int64)
        return ids[self.ledger.high[ids] < np.inf]

    def expand(self, ids: Integers) -> None:
        """Try the neighbours of these clusters."""
        ledger = self.ledger
        around, _ = neighbours(ledger.clusters[ids], ledger.problem.max_order)
        self.admit(ledger.problem.rng.permutation(np.unique(ledger.add(around))))
        self._expanded.update(ids.tolist())

    def admit(self, ids: Integers) -> None:
        """Find which of these clusters, the likeliest first, belong among the k nearest.

        Each is tried once, at the distance of the k-th. That bar falls as clusters come in, so
        the batches start small and double.
        """
        ledger = self.ledger
        size = max(self.k, ledger.batch)
        # While the k-th is far off, a bar a few steps from the nearest sorts clusters sooner.
        leeway = 2 / ledger.problem.dim
        while True:
            nearest, kth = _nearest_and_kth(ledger.table, len(ledger), self.k)
            ids = ids[(ledger.low[ids] < kth) & (ledger.high[ids] > min(kth, 1e300))]
            if not len(ids):
                return
            bar = min(kth, max(nearest * (1 + leeway), leeway * 1e-3))
            waiting = ids[(ledger.low[ids] < bar) & (ledger.high[ids] > bar)][:size]
            if not len(waiting):
                leeway *= 3
                continue
            ledger.probe(waiting, bar, max(bar - nearest, 1e-9 * bar) / 2 if bar < np.inf else bar)
            self._separate(ROUGH_TIE, only_the_last=True)
            size *= 2

    def sort(self, tie: float) -> None:
        """Narrow the leaders' brackets until their order is certain, or they are taken for ties."""
        while (self.ledger.high[leaders := self.leaders()] == np.inf).any():
            self.ledger.refine(leaders[self.ledger.high[leaders] == np.inf])
        self._separate(tie, only_the_last=False)

    def _separate(self, tie: float, only_the_last: bool) -> None:
        ledger = self.ledger
        rivals = _rivals(ledger.table, len(ledger), self.k)
        while len(ids := _overlapping(ledger.table, rivals, self.k, tie, only_the_last)):
            ledger.refine(ids)

    def answer(self) -> Ranking:
        """The leaders, each with the least distance at which it was seen to flip."""
        ids = self.leaders()
        return Ranking(self.ledger.clusters[ids], self.ledger.high[ids])


@kernel
def _least(values: Floats, count: int) -> Integers:
    """The places of the least finite values, least first."""
    places = np.empty(count + 1, dtype=np.int64)
    filled, bar = 0, np.inf
    for place, value in enumerate(values):
        if value < bar:
            slot = filled
            while slot and values[places[slot - 1]] > value:
                places[slot] = places[slot - 1]
                slot -= 1
            places[slot] = place
            filled = min(filled + 1, count)
            if filled == count:
                bar = values[places[count - 1]]
    return places[:filled]


@kernel
def _kth(values: Floats, k: int) -> float:
    least = _least(values, k)
    return float(values[least[-1]]) if len(least) == k else np.inf


@kernel
def _nearest_and_kth(table: Floats, size: int, k: int) -> tuple[float, float]:
    return _kth(table[HIGH, :size], 1), _kth(table[HIGH, :size], k)


@kernel
def _rivals(table: Floats, size: int, k: int) -> Integers:
    """The clusters that flip and may be among the k nearest."""
    bar = _kth(table[HIGH, :size], k)
    rivals = np.empty(size, dtype=np.int64)
    count = 0
    for ray in range(size):
        rivals[count] = ray
        count += table[HIGH, ray] <= min(bar, 1e300) or (
            table[LOW, ray] < bar and table[HIGH, ray] < np.inf and table[GUESS, ray] < 2 * bar
        )
    return rivals[:count]


@kernel
def _overlapping(
    table: Floats, rivals: Integers, k: int, tie: float, only_the_last: bool
) -> Integers:
    """The rivals to narrow next, to learn their order or only which are the k nearest."""
    low, high = np.empty(len(rivals)), np.empty(len(rivals))
    for place, ray in enumerate(rivals):
        low[place], high[place] = table[LOW, ray], table[HIGH, ray]
    floor, bar = _kth(low, k), _kth(high, k)
    alive = np.empty(len(rivals), dtype=np.int64)
    count = 0
    for place in range(len(rivals)):
        alive[count] = place
        count += low[place] < bar
    if only_the_last and count <= k + k // 4:
        return rivals[:0]

    chosen = np.empty_like(rivals)
    total = 0
    for one in alive[:count]:
        width = high[one] - low[one]
        if width <= tie * high[one] or (only_the_last and high[one] <= floor):
            continue
        for other in alive[:count]:
            # Of two brackets that overlap, narrowing a much smaller one would tell little.
            overlap = other != one and low[one] < high[other] and low[other] < high[one]
            if overlap and 2 * width > high[other] - low[other]:
                chosen[total] = rivals[one]
                total += 1
                break
    return chosen[:total]
