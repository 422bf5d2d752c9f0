"""DFEST with bolder descents, distant restarts, and models of the distances that it measures."""

import math

import numpy as np

from xaibench.core.clusters import count_clusters
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.frontier import EXACT_TIE
from xaibench.search.gaussian_process import rank_by_gaussian_process
from xaibench.search.ledger import Ledger, ProbabilityLedger
from xaibench.search.options import BENCHMARK, Options
from xaibench.search.strategy import Strategy

# With fewer rows than this for each feature, bisecting rays one by one is too dear.
_SCARCE_ROWS_PER_DIM = 25
_FEW_CLUSTERS = 10_000
# Every call takes time, so rows are batched as if no more calls than this were allowed.
_USUAL_CALLS = 2000
_GUIDING_SHARE = 0.12


def find_nearest(problem: Problem, options: Options = BENCHMARK) -> Ranking:
    """Search for the nearest clusters, guided by probabilities if the model gives them."""
    batch = max(1, int(problem.budget / min(options.max_calls, _USUAL_CALLS)))
    soft = _gives_probabilities(problem, batch)
    if problem.budget < _SCARCE_ROWS_PER_DIM * problem.dim:
        if soft:
            guide = _compare_probabilities(problem, options, batch, math.sqrt(problem.dim), share=1)
            return Ranking(guide.frontier.answer().clusters)
        few = count_clusters(problem.dim, problem.max_order) <= _FEW_CLUSTERS
        if few and problem.budget <= options.max_calls:
            return rank_by_gaussian_process(problem, options)

    ledger = Ledger(problem, batch, options)
    search = Strategy(ledger, may_model=options.model_pairs)
    with ledger.keeping(min(problem.budget // 20, 30 * max(problem.k, batch)), share_of_calls=0.1):
        if soft:
            _follow_probabilities(problem, search)
        search.run()
    with ledger.keeping(0):
        search.frontier.sort(EXACT_TIE)
    return search.frontier.answer()


def _gives_probabilities(problem: Problem, batch: int) -> bool:
    # A forest may be certain of the source and unsure elsewhere, so spare rows come from the data.
    rows = problem.source[None]
    if spare := batch // 4:
        rows = np.vstack([rows, problem.background[:spare]])
    probabilities = problem.predict_proba(rows[: problem.remaining])
    return bool(((probabilities > 0) & (probabilities < 1)).any())


def _compare_probabilities(
    problem: Problem, options: Options, batch: int, distance: float, share: float
) -> Strategy:
    """Spend a share of what is left on the rays whose probability moves most at one distance."""
    guide = Strategy(ProbabilityLedger(problem, batch, distance, options), may_model=False)
    with guide.ledger.keeping(int(problem.remaining * (1 - share)), share_of_calls=1 - share):
        guide.run()
    return guide


def _follow_probabilities(problem: Problem, search: Strategy) -> None:
    """Start the search from the rays that probabilities favour.

    They say most at the distance of the nearest flip, so each pass compares at the latest one.
    """
    distance, options = math.sqrt(problem.dim), search.ledger.options
    for _ in range(options.probability_passes):
        guide = _compare_probabilities(
            problem, options, search.ledger.batch, distance, _GUIDING_SHARE
        )
        search.adopt(guide.ledger.clusters[guide.frontier.leaders(4 * problem.k)])
        search.restarts.late_steps += guide.restarts.late_steps
        distance = min(search.frontier.nearest, problem.max_distance)
