"""DFEST's second phase: keep the k nearest clusters, and try the neighbours of each."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.core.ranking import Ranking
from xaibench.search.ledger import HIGH, LOW, Ledger
from xaibench.search.neighbours import neighbours

# Tied clusters' brackets overlap for ever. So two count as tied once their brackets are narrower
# than this share of the gap between the first leader and the last.
ROUGH_TIE = 0.02
EXACT_TIE = 0.0
# No bracket is narrowed past this share of its distance.
_FINEST = 1e-10


class Frontier:
    """A best-first search over neighbours.

    The *leaders* are the k nearest clusters so far, and the *bar* is the k-th's distance. A new
    cluster costs one query, at the bar, and more only if it flips there. The *contenders* are the
    clusters whose brackets still allow them to be leaders.
    """

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.k = ledger.problem.k
        self._expanded: set[int] = set()
        self._contenders = np.zeros(0, dtype=np.int64)

    @property
    def nearest(self) -> float:
        """The least distance at which a flip has been seen."""
        return _kth(self.ledger.high[: len(self.ledger)], 1)

    def leaders(self, count: int | None = None) -> Integers:
        """The clusters that are nearest as far as is known, nearest first."""
        return _least(self.ledger.guess[: len(self.ledger)], count or self.k)

    def unexpanded(self) -> Integers:
        """Those of the leaders that flip and whose neighbours have not been tried."""
        waiting = [ray for ray in self.leaders().tolist() if ray not in self._expanded]
        ids = np.array(waiting, dtype=np.int64)
        return ids[self.ledger.high[ids] < np.inf]

    def expand(self, ids: Integers) -> None:
        """Try the neighbours of these clusters."""
        ledger = self.ledger
        around, _ = neighbours(ledger.clusters[ids], ledger.problem.max_order)
        # A new nearest cluster may be far ahead of the k-th, so that all its neighbours would pass
        # the bar. A bar just above its own distance picks out the best of them in fewer queries.
        leeway = 2 / ledger.problem.max_order if ids[0] == self.leaders(1)[0] else np.inf
        self.admit(ledger.problem.rng.permutation(np.unique(ledger.add(around))), leeway)
        self._expanded.update(ids.tolist())

    def admit(self, ids: Integers, leeway: float = np.inf) -> None:
        """Find which of these clusters, the likeliest first, belong among the k nearest.

        Each is tried once, at the distance of the k-th. That bar falls as clusters come in, so
        the batches start small and double. With a ``leeway``, the bar starts that share above
        the nearest distance, and rises only if too few come in.
        """
        ledger = self.ledger
        size = max(self.k, ledger.batch)
        # The present leaders stay contenders when newcomers pull the bar below them.
        self._contenders = _contenders(
            ledger.table, len(ledger), self._contenders, ids[:0], self.k, False
        )
        while True:
            nearest, kth = _nearest_and_kth(ledger.table, len(ledger), self.k)
            highest = min(kth, ledger.problem.max_distance)
            bar = min(highest, nearest * (1 + leeway)) if nearest > 0 else highest
            waiting = _straddling(ledger.table, ids, bar)[:size]
            if len(waiting):
                ledger.probe(waiting, bar, max(bar - nearest, 1e-6 * bar) / 2)
                self._separate(waiting, ROUGH_TIE, only_the_last=True)
                size *= 2
            elif bar < highest:
                leeway *= 3
            else:
                return

    def sort(self, tie: float) -> None:
        """Narrow the leaders' brackets until their order is certain, or they are taken for ties."""
        while True:
            self._separate(self.leaders(), tie, only_the_last=False)
            leaders = self.leaders()
            if not len(unseen := leaders[self.ledger.high[leaders] == np.inf]):
                return
            self.ledger.refine(unseen)

    def _separate(self, newcomers: Integers, tie: float, only_the_last: bool) -> None:
        ledger = self.ledger
        self._contenders = _contenders(
            ledger.table, len(ledger), self._contenders, newcomers, self.k, not only_the_last
        )
        while len(ids := _overlapping(ledger.table, self._contenders, self.k, tie, only_the_last)):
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
def _straddling(table: Floats, ids: Integers, distance: float) -> Integers:
    """Those of the rays that may flip on either side of a distance."""
    kept = np.empty_like(ids)
    count = 0
    for ray in ids:
        kept[count] = ray
        count += table[LOW, ray] < distance < table[HIGH, ray]
    return kept[:count]


@kernel
def _contenders(
    table: Floats, size: int, earlier: Integers, newcomers: Integers, k: int, unseen_too: bool
) -> Integers:
    """The rays that flipped by the k-th's distance, and those given that may still beat it."""
    bar = _kth(table[HIGH, :size], k)
    soonest = np.flatnonzero((table[HIGH, :size] <= bar) & (table[HIGH, :size] < np.inf))
    listed = np.zeros(size, dtype=np.bool_)
    contenders = np.empty(len(soonest) + len(earlier) + len(newcomers), dtype=np.int64)
    count = 0
    for group in (soonest, earlier, newcomers):
        for ray in group:
            alive = table[LOW, ray] < bar and (unseen_too or table[HIGH, ray] < np.inf)
            if alive and not listed[ray]:
                listed[ray], contenders[count] = True, ray
                count += 1
    return contenders[:count]


@kernel
def _overlapping(
    table: Floats, contenders: Integers, k: int, tie: float, only_the_last: bool
) -> Integers:
    """The contenders to narrow next, to learn their order or only which are the k nearest."""
    low, high = np.empty(len(contenders)), np.empty(len(contenders))
    for place, ray in enumerate(contenders):
        low[place], high[place] = table[LOW, ray], table[HIGH, ray]
    if not len(contenders):
        return contenders
    floor, bar = _kth(low, k), _kth(high, k)
    alive = np.empty(len(contenders), dtype=np.int64)
    count = 0
    for place in range(len(contenders)):
        alive[count] = place
        count += low[place] < bar
    if only_the_last and count <= k + k // 4:
        return contenders[:0]

    spread = max(bar - low.min(), 0.0) if bar < np.inf else low.min()
    chosen = np.empty_like(contenders)
    total = 0
    for one in alive[:count]:
        width = high[one] - low[one]
        if width <= max(tie * spread, _FINEST * low[one]) or (only_the_last and high[one] <= floor):
            continue
        for other in alive[:count]:
            # If one of two overlapping brackets is much narrower, only the wider is narrowed.
            overlap = other != one and low[one] < high[other] and low[other] < high[one]
            if overlap and 2 * width > high[other] - low[other]:
                chosen[total] = contenders[one]
                total += 1
                break
    return chosen[:total]
