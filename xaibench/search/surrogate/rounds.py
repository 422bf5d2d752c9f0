"""The loop of the surrogate search: fit, forecast, and send one batch of queries a round."""

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.search.surrogate.forecast import Forecast, Surrogate
from xaibench.search.surrogate.history import NO_MOVE, History
from xaibench.search.surrogate.margin_process import MarginProcess
from xaibench.search.surrogate.mutation import Mutation
from xaibench.search.surrogate.ordering import distinct, least
from xaibench.search.surrogate.tangent_planes import TangentPlanes

_ROUNDS = 40
# The last rounds are small, so that the surrogate can follow up what the largest ones found.
_CLOSING_ROUNDS = 5
_SURROGATE_QUERIES = 16
_BATCH_VALUES = 2**22
_SCREENING_STEP = 1.4
# Each round forecasts this many rays from the last one, and this many of a number of proposals.
_KEPT_RAYS, _NEW_RAYS, _PROPOSALS = 24, 16, 200
_PROPOSED_MOVES = 16
_SWEPT_PARENTS = 1000
_NARROW, _WIDE = Mutation(parent_head=4, move_head=4), Mutation(parent_head=2, move_head=64)
# Ties never separate, so bisection ends at this share of the distance.
_PRECISION = 1e-5
# This share of a sweep is queried up to ten times nearer, for flips that end far inside the cutoff.
_DEEP_SHARE = 0.1


class SurrogateSearch:
    """Finds the nearest rays, with no assumption that a ray flips only once.

    It first *screens* the moves, by trying each alone. In each round after that:

    1. A surrogate is fitted to the queries so far.
    2. It forecasts a shortlist: the best rays so far, and the best of many random changes to them.
    3. It chooses the few queries that it expects to improve the answer most. A few more bisect
       the nearest flips, to settle their order.
    4. The rest of the batch is a *sweep*: one query each for many more changes, which it has not
       judged. Batches grow, so a large budget goes mostly to sweeps.

    Args:
        history: A new history, which holds the problem.
        max_calls: The most calls that the problem may have had at the end.
    """

    def __init__(self, history: History, max_calls: float) -> None:
        self._history, self._problem = history, history.problem
        self._max_calls = max_calls
        singles = np.full((2 * self._problem.dim, history.max_order), NO_MOVE)
        singles[:, 0] = np.arange(len(singles))
        self._moves = history.add(singles)
        # How fast each move raises the margin, and roughly how many queries that rests on.
        self._slopes, self._evidence = self._screen(), np.ones(len(singles))
        self._surrogate: Surrogate = (
            TangentPlanes(history) if history.tangents else MarginProcess(history, self._slopes)
        )

    def run(self) -> Ranking:
        """Spend the budget. A ray in the answer that was not seen to flip has distance inf."""
        problem, history = self._problem, self._history
        rounds = int(min(_ROUNDS, self._max_calls - problem.calls))
        shortlist = least(-self._slopes, _KEPT_RAYS + problem.k)
        budget = problem.remaining
        for rounds_left in range(rounds, -1, -1):
            self._take_stock()
            forecast = self._forecast(shortlist)
            shortlist = forecast.rays[: _KEPT_RAYS + problem.k]
            if not (rounds_left and problem.remaining):
                break
            self._query(forecast, _batch_size(problem, budget, rounds, rounds_left))
        leaders = shortlist[: problem.k]
        return Ranking(history.clusters(leaders), history.high[leaders])

    def _screen(self) -> Floats:
        problem, history = self._problem, self._history
        if history.tangents:
            return np.outer(history.tangents[0][2], [-1, 1]).ravel()
        step = min(_SCREENING_STEP, problem.max_distance)
        tried = problem.rng.permutation(self._moves)[: (problem.remaining + 1) // 2]
        slopes = np.zeros(len(self._moves))
        margins = history.query(tried, np.full(len(tried), step), 0)
        slopes[tried] = (margins - history.source_margin) / step
        return slopes

    def _take_stock(self) -> None:
        """Rank the moves by their slopes, and the rays by their flips and by their rates."""
        problem, history = self._problem, self._history
        shuffled = problem.rng.permutation(self._moves)
        self._best_moves = shuffled[least(-self._slopes[shuffled], len(shuffled))]
        self._steepest = least(-history.rate, _SWEPT_PARENTS)
        self._flips = least(history.high, problem.k)
        self._kth = history.high[self._flips[-1]] if len(self._flips) == problem.k else np.inf
        self._cutoff = min(self._kth, problem.max_distance)

    def _forecast(self, shortlist: Integers) -> Forecast:
        problem, history, cutoff = self._problem, self._history, self._cutoff
        rays = distinct(shortlist, self._flips, self._steepest[:8])
        wanted = np.zeros(len(self._moves) + 1, dtype=bool)
        wanted[self._best_moves[:_PROPOSED_MOVES]] = True
        wanted.put(history.moves[rays], True, mode="clip")
        moves = self._best_moves[wanted[self._best_moves]]
        self._surrogate.fit(rays, moves, cutoff)

        proposals = history.add(_NARROW(history.moves[rays], moves, _PROPOSALS, problem.rng))
        proposals = distinct(rays, proposals)[len(rays) :]
        if self._surrogate.overconfidence:
            # It would favour those whose failed queries it has left out.
            proposals = proposals[history.visits[proposals] == 0]
        if len(proposals):
            distances = cutoff * problem.rng.uniform(0.75, 1, (len(proposals), 1))
            mean, deviation = self._surrogate.predict(proposals, distances)
            rays = np.append(rays, proposals[least(-(mean / deviation)[:, 0], _NEW_RAYS)])
        return Forecast(history, self._surrogate, rays, cutoff)

    def _query(self, forecast: Forecast, size: int) -> None:
        bisections = self._bisections(size // 4)
        size -= len(bisections[0])
        chosen = forecast.best_queries(min(size, _SURROGATE_QUERIES), self._kth)
        batch = chosen, bisections, self._sweep(size - len(chosen[0]))
        rays = np.concatenate([part[0] for part in batch])
        distances = np.concatenate([part[1] for part in batch])
        self._update_slopes(rays, distances, self._history.query(rays, distances, self._cutoff))

    def _bisections(self, count: int) -> tuple[Integers, Floats]:
        """The midpoints of the widest brackets among the nearest flips, to settle their order."""
        rays = least(self._history.high, 2 * self._problem.k)
        low, high = self._history.low[rays], self._history.high[rays]
        overlapping = ((low[:, None] < high) & (high[:, None] > low)).sum(axis=1) > 1
        unsettled = overlapping & (low < self._kth) & (high - low > _PRECISION * high)
        widest = least(np.where(unsettled, low / high, np.inf), count)
        return rays[widest], (low + high)[widest] / 2

    def _sweep(self, count: int) -> tuple[Integers, Floats]:
        """Random changes to the best rays, the least visited first, each at a random distance."""
        history, rng = self._history, self._problem.rng
        if not count:
            return np.zeros(0, dtype=np.int64), np.zeros(0)
        parents = history.moves[distinct(self._flips, self._steepest, self._best_moves[:1])]
        drawn = distinct(history.add(_WIDE(parents, self._best_moves, 3 * count + 50, rng)))
        rays = np.resize(drawn[np.argsort(history.visits[drawn], kind="stable")], count)

        # A ray is likeliest to be flipped just inside the cutoff. Later visits look farther in.
        ends, draws = history.high[rays].clip(max=self._cutoff), rng.random(count)
        revisit = history.visits[rays] > 0
        distances = ends * np.where(revisit, 1 - draws**1.5, 0.99 - 0.4 * draws**2)
        deep = rng.random(count) < _DEEP_SHARE
        return rays, distances * 0.1 ** (deep * rng.random(count))

    def _update_slopes(self, rays: Integers, distances: Floats, margins: Floats) -> None:
        """Share out among each query's moves what their slopes failed to predict."""
        history, no_move = self._history, len(self._moves)
        telling = distances > self._cutoff / 2
        rays, moves = rays[telling], history.moves[rays[telling]].clip(max=no_move)
        rise = (
            (margins[telling] - history.source_margin) * history.length[rays] / distances[telling]
        )
        errors = (rise - np.append(self._slopes, 0)[moves].sum(axis=1)) / history.length[rays] ** 2
        shares = np.bincount(moves.ravel(), np.repeat(errors, moves.shape[1]), no_move + 1)
        uses = np.bincount(moves.ravel(), minlength=no_move + 1)
        self._evidence = self._evidence / 2 + uses[:-1]
        self._slopes = self._slopes + shares[:-1] / (self._evidence + 1)


def _batch_size(problem: Problem, budget: int, rounds: int, rounds_left: int) -> int:
    """Batches grow by a constant factor until the closing rounds, which share what is left."""
    even = -(-problem.remaining // rounds_left)
    closing = min(_CLOSING_ROUNDS, rounds // 4)
    if rounds_left <= closing:
        return even
    head_start = 4
    spent = head_start + budget - problem.remaining
    goal = head_start + budget - min(closing * _SURROGATE_QUERIES, budget // 5)
    size = round(spent * ((goal / spent) ** (1 / (rounds_left - closing)) - 1))
    return int(min(max(size, 1), max(even, _BATCH_VALUES // problem.dim)))
