"""How the local search uses what the model gives and what the budget allows."""

import math

from xaibench.core.clusters import count_clusters
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.frontier import EXACT_TIE
from xaibench.search.ledger import Ledger, ProbabilityLedger
from xaibench.search.local.distance_process import rank_by_distance_process
from xaibench.search.local.pair_regression import search_by_regression
from xaibench.search.local.strategy import Strategy
from xaibench.search.options import Options

# With fewer rows than this for each feature, there are too few to bisect rays one by one.
_SCARCE_ROWS_PER_DIM = 25
# A model can make a prediction for each cluster if there are no more than this, as at d = 8.
_FEW_CLUSTERS = 10_000
# Every call takes time, so rows are batched as if no more calls than this were allowed.
_USUAL_CALLS = 2000
_REGRESSION_SHARE = 0.35
_SHARE_PER_PASS = 0.12
# A typical row lies √d away, and the best rays flip sooner, so they are compared at this share.
_COMPARED_AT = 0.7


def search_locally(problem: Problem, options: Options) -> Ranking:
    """The nearest clusters. They have distances only if the budget was enough to measure them."""
    batch = max(1, int(problem.budget / min(options.max_calls, _USUAL_CALLS)))
    if problem.budget < _SCARCE_ROWS_PER_DIM * problem.dim:
        few = count_clusters(problem.dim, problem.max_order) <= _FEW_CLUSTERS
        if problem.access != "labels":
            return _rank_by_probability(problem, options, batch, regress=few)
        if few and problem.budget <= options.max_calls:
            return rank_by_distance_process(problem)

    ledger = Ledger(problem, batch, options.max_calls)
    search = Strategy(ledger, options)
    for_sorting = min(problem.budget // 20, 30 * max(problem.k, batch))
    with ledger.keeping(for_sorting, share_of_calls=0.1):
        if problem.access != "labels":
            _start_from_probabilities(search, options)
        search.run()
    with ledger.keeping(0):
        search.frontier.sort(EXACT_TIE)
    return search.frontier.answer()


def _rank_by_probability(problem: Problem, options: Options, batch: int, regress: bool) -> Ranking:
    """Answer with the rays whose probability moves most at one distance, and measure none."""
    distance = _COMPARED_AT * math.sqrt(problem.dim)
    ledger = ProbabilityLedger(problem, batch, options.max_calls, distance)
    search = Strategy(ledger, options)
    with ledger.keeping(0):
        if regress:
            # Descents from far apart find separate optima, which a regression would smooth over.
            with ledger.keeping(int(_REGRESSION_SHARE * problem.remaining), _REGRESSION_SHARE):
                for _ in range(problem.dim):
                    search.restarts.descend_again()
        if regress and search.frontier.nearest < math.inf:
            search_by_regression(ledger)
        else:
            search.run()
    return Ranking(search.frontier.answer().clusters)


def _start_from_probabilities(search: Strategy, options: Options) -> None:
    """Search on probabilities first, at one query a ray, and measure the rays that they favour.

    They say most at the distance of the nearest flip, so each pass compares at the latest one.
    """
    problem = search.ledger.problem
    distance = math.sqrt(problem.dim)
    for _ in range(options.probability_passes):
        ledger = ProbabilityLedger(problem, search.ledger.batch, options.max_calls, distance)
        guide = Strategy(ledger, options)
        with ledger.keeping(int(problem.remaining * (1 - _SHARE_PER_PASS)), 1 - _SHARE_PER_PASS):
            guide.run()
        search.adopt(ledger.clusters[guide.frontier.leaders(4 * problem.k)])
        search.restarts.late_steps += guide.restarts.late_steps
        distance = min(search.frontier.nearest, problem.max_distance)
