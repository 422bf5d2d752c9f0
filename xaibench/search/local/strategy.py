"""The order in which the local search spends its budget."""

import numpy as np

from xaibench.core.arrays import Clusters
from xaibench.core.clusters import all_clusters, count_clusters
from xaibench.search.frontier import ROUGH_TIE, Frontier
from xaibench.search.ledger import Ledger, ProbabilityLedger
from xaibench.search.local.pair_model import affordable_bits, propose_from_pairs
from xaibench.search.local.restarts import Restarts
from xaibench.search.neighbours import steps_per_cluster
from xaibench.search.options import Options

_IDLE_ROUNDS = 5
_RECOMBINED = 16
# Up to this many clusters for each row of the budget, the last rows go to untried ones at random.
_SWEPT_CLUSTERS_PER_ROW = 4


class Strategy:
    """Explore by descents or by a model of pairs, then *polish*, and repeat.

    To polish is to try the neighbours of the leaders, which are the k nearest clusters so far.
    """

    def __init__(self, ledger: Ledger, options: Options) -> None:
        self.ledger, self._problem = ledger, ledger.problem
        self.frontier = Frontier(ledger)
        self.restarts = Restarts(ledger)
        self._restart_until_stale = options.restart_until_stale
        # The model of pairs adds up distances, which probabilities are not.
        self._may_model = options.model_pairs and not isinstance(ledger, ProbabilityLedger)
        self._total = count_clusters(self._problem.dim, self._problem.max_order)

    def run(self) -> None:
        """Search until the ledger allows no more queries, or nothing is left to try."""
        ledger, problem = self.ledger, self._problem
        idle = 0
        with ledger.keeping(0, share_of_calls=0.2):
            while idle < _IDLE_ROUNDS:
                remaining = problem.remaining
                if self.frontier.nearest == np.inf and not self.restarts.descend_again():
                    break
                self._explore()
                self._polish()
                # If the budget covers every cluster that is left, trying them all is best.
                if self._total <= len(ledger) + 0.9 * ledger.available:
                    break
                idle = idle + 1 if problem.remaining == remaining else 0
        if self._total <= _SWEPT_CLUSTERS_PER_ROW * problem.budget:
            every = ledger.add(all_clusters(problem.dim, problem.max_order))
            self.frontier.admit(problem.rng.permutation(every))

    def adopt(self, clusters: Clusters) -> None:
        """Try clusters that a model proposes, the likeliest first."""
        ledger = self.ledger
        ids = ledger.add(clusters)
        # The first may be far nearer than any so far. Measured alone, it sets the bar for the rest.
        nearest = min(self.frontier.nearest, self._problem.max_distance)
        ledger.probe(ids[:1], nearest, nearest / 4)
        ledger.measure(ids[:1][ledger.high[ids[:1]] < np.inf], share=1 / self._problem.dim**2)
        self.frontier.admit(ids)

    def _explore(self) -> None:
        """Look for new optima while that succeeds, leaving some budget to polish them."""
        ledger = self.ledger
        while not self._model():
            found_more = False
            with ledger.keeping(max(self._problem.dim, ledger.available // 4), share_of_calls=0.5):
                found_more = self.restarts.descend_again()
            if not (found_more and self._restart_until_stale):
                return

    def _model(self) -> bool:
        """If features seem to interact, try a model of pairs, and tell whether it found better."""
        ledger, problem = self.ledger, self._problem
        bits = affordable_bits(ledger)
        stalling = self.restarts.late_steps >= 2
        sweepable = self._total <= ledger.available
        if not (self._may_model and stalling and bits) or sweepable:
            return False
        self._may_model = False
        best = self.frontier.leaders(1)[0]
        with ledger.keeping(2 * problem.dim):
            proposals = propose_from_pairs(ledger, best, bits)
            if proposals is not None:
                self.adopt(proposals)
                # A model measured around a better base may find what this one missed.
                self._may_model = self.frontier.leaders(1)[0] != best
        return self._may_model

    def _polish(self) -> None:
        """Try the neighbours of the nearest cluster, then those of the other leaders."""
        frontier, problem = self.frontier, self._problem
        together = 1 + 4 * self.ledger.batch // steps_per_cluster(problem.dim, problem.max_order)
        while len(waiting := frontier.unexpanded()):
            if waiting[0] != frontier.leaders(1)[0]:
                # The other leaders' neighbours seldom come in, so settle the order first.
                frontier.sort(ROUGH_TIE)
            frontier.expand(waiting[:together])
            self._recombine()

    def _recombine(self) -> None:
        """Each leader differs from the nearest by a cheap change. Try those changes in pairs."""
        ledger, known = self.ledger, 0
        while len(ledger) > known:
            known = len(ledger)
            leaders = ledger.clusters[self.frontier.leaders()[:_RECOMBINED]]
            sums = (leaders[1:, None] + leaders[1:] - leaders[:1]).reshape(-1, self._problem.dim)
            self.frontier.admit(np.unique(ledger.add(sums[np.abs(sums).max(axis=1) <= 1])))
