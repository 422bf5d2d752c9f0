"""A Gaussian process that predicts the margin along rays from the margins seen so far.

Its prior says that the margin is the source's, plus an effect of each feature, plus smaller effects
of each pair and triple of features, all of which are 0 at the source (an anchored ANOVA kernel).
"""

import math

import numpy as np
from scipy.linalg.blas import dtrmm
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.ndimage import gaussian_filter1d

from xaibench.core.arrays import Floats, Integers
from xaibench.core.compiled import kernel
from xaibench.core.limits import BACKGROUND_ROWS
from xaibench.search.surrogate.history import NO_MOVE, History
from xaibench.search.surrogate.ordering import least

# The prior variances of a feature's effect as a straight line, as a random walk (many small jumps)
# and as a random walk's integral (a bending line), and then those of pairs and of triples.
_STEPWISE = np.array([0.5, 1.0, 0.0, 0.3, 0.1])
_SMOOTH = np.array([1.0, 0.02, 0.1, 0.05, 0.005])
_STEPWISE_NOISE, _SMOOTH_NOISE = 2e-3, 1e-6
# A fit takes time as the cube of its queries, so it gets only the most relevant.
_MOST_QUERIES = 160
_KNOTS, _LONGEST_STEP = 70, 7.0
_QUANTILE_SHARE = 0.8
_FORGETTING = 1.0


class MarginProcess:
    """Predicts margins, each with its standard deviation.

    Args:
        history: Its first queries must be those of the single moves.
        slopes: How fast each move alone raised the margin. Features that did more may do more.
    """

    def __init__(self, history: History, slopes: Floats) -> None:
        self._history = history
        self._variances = _STEPWISE if history.stepwise else _SMOOTH
        self._noise = _STEPWISE_NOISE if history.stepwise else _SMOOTH_NOISE
        self._spacing = min(history.problem.max_distance, _LONGEST_STEP) / _KNOTS
        self._sizes_at_knots = _effective_steps(history, self._spacing)
        effects = (slopes**2).reshape(-1, 2).sum(axis=1)
        weights = 1 + effects / (effects.mean() or 1)
        self._weights = weights / np.sort(weights)[-8:].mean()

    @property
    def overconfidence(self) -> float:
        """Grows with the share of queries that a fit leaves out, most of which found no flip."""
        return _FORGETTING * math.log(max(1, len(self._history.rays) / _MOST_QUERIES))

    def fit(self, rays: Integers, moves: Integers, cutoff: float) -> None:
        """Condition on the queries that say most about these rays, and others of these moves."""
        history = self._history
        queries = _relevant_queries(history, rays, moves, cutoff)
        points = self._points(history.rays[queries], history.distances[queries])
        self._known = _by_feature(*points, history.problem.dim)
        covariance, prior = _covariances(*points, self._known, self._weights, self._variances)
        covariance.flat[:: len(queries) + 1] += self._noise * prior + 1e-9
        factor, _ = dpotrf(covariance.T, lower=True, overwrite_a=True)
        self._inverse_factor, _ = dtrtri(factor, lower=True, overwrite_c=True)
        rises = history.margins[queries] - history.source_margin
        self._whitened = self._inverse_factor @ rises
        # Bisection closes in on jumps, which would make the likeliest scale grow without bound.
        squares = min(self._whitened @ self._whitened, (rises @ rises) / prior.mean())
        # Until there are many queries, suppose that two more went half of the way to a flip.
        squares += history.source_margin**2 / 2
        self._scale = squares / (len(queries) + 2) + 1e-12

    def predict(self, rays: Integers, distances: Floats) -> tuple[Floats, Floats]:
        """The mean and the standard deviation at a row of distances along each ray."""
        points = self._points(np.repeat(rays, distances.shape[1]), distances.ravel())
        covariance, prior = _covariances(*points, self._known, self._weights, self._variances)
        whitened = dtrmm(1.0, self._inverse_factor, covariance.T, lower=True, overwrite_b=True)
        mean = self._history.source_margin + self._whitened @ whitened
        variance = (prior - np.einsum("ij,ij->j", whitened, whitened)).clip(min=1e-12) * self._scale
        return mean.reshape(distances.shape), np.sqrt(variance).reshape(distances.shape)

    def _points(self, rays: Integers, distances: Floats) -> tuple[Integers, Floats]:
        moves, steps = self._history.moves[rays], distances / self._history.length[rays]
        return moves, _interpolated(moves, steps / self._spacing, self._sizes_at_knots)


def _effective_steps(history: History, spacing: float) -> Floats:
    """For each move, the size that the kernel gives to evenly spaced steps.

    Trees split where the data are, so for them a step counts mostly by the rows that it passes.
    """
    problem = history.problem
    knots = spacing * np.arange(-_KNOTS, _KNOTS + 1)
    sizes = np.tile(knots, (problem.dim, 1))
    if history.stepwise and len(rows := problem.background[:BACKGROUND_ROWS]):
        columns = np.sort((rows - problem.source) / problem.scale, axis=0).T
        below = np.array([np.searchsorted(column, knots) for column in columns]) / len(rows)
        below = gaussian_filter1d(below, 1.0, mode="nearest")
        # Most of a column's rows lie within three standard deviations of one another.
        sizes += _QUANTILE_SHARE * (3 * (below - below[:, _KNOTS, None]) - sizes)
    return np.stack([-sizes[:, _KNOTS::-1], sizes[:, _KNOTS:]], axis=1).reshape(-1, _KNOTS + 1)


def _relevant_queries(history: History, rays: Integers, moves: Integers, cutoff: float) -> Integers:
    """Each move's first query, then the rays' own, then those of rays that share most with them."""
    if len(history.rays) <= _MOST_QUERIES:
        return np.arange(len(history.rays))
    no_move = 2 * history.problem.dim
    uses = np.bincount(history.moves[rays].clip(max=no_move).ravel(), minlength=no_move + 1)
    usage = np.full(no_move + 1, -np.inf)
    usage[moves], usage[no_move] = uses[moves] / len(rays), 0
    relevance = 1 + usage.take(history.moves, mode="clip").sum(axis=1) / history.length**2
    relevance[rays] = 3
    # The single moves were added first, so a move is also the id of its ray.
    relevance[moves] += 1

    queries = np.flatnonzero(relevance[history.rays] > 0)
    along = history.rays[queries]
    off_target = np.abs(np.log(history.distances[queries] / history.high[along].clip(max=cutoff)))
    crowding = history.visits[along] * history.problem.rng.random(len(queries))
    chosen = queries[least(0.3 * off_target + 0.02 * crowding - relevance[along], _MOST_QUERIES)]
    screening = np.flatnonzero(np.isin(history.rays[:no_move], moves[: _MOST_QUERIES // 2]))
    return np.union1d(chosen, screening)


@kernel
def _interpolated(moves: Integers, places: Floats, sizes_at_knots: Floats) -> Floats:
    sizes = np.zeros(moves.shape)
    for row, place in enumerate(places):
        knot = min(int(place), sizes_at_knots.shape[1] - 2)
        for column, move in enumerate(moves[row]):
            if move != NO_MOVE:
                before, after = sizes_at_knots[move, knot], sizes_at_knots[move, knot + 1]
                sizes[row, column] = before + (place - knot) * (after - before)
    return sizes


@kernel
def _by_feature(moves: Integers, sizes: Floats, dim: int) -> Floats:
    """The points' signed sizes, with a row for each feature."""
    offsets = np.zeros((dim, len(moves)))
    for row in range(len(moves)):
        for column, move in enumerate(moves[row]):
            if move != NO_MOVE:
                offsets[move // 2, row] = (2 * (move % 2) - 1) * sizes[row, column]
    return offsets


@kernel
def _covariances(
    moves: Integers, sizes: Floats, known: Floats, weights: Floats, variances: Floats
) -> tuple[Floats, Floats]:
    """The prior covariance of each point with each known one, and each point's own variance."""
    straight, jumping, bending, of_pairs, of_triples = variances
    count = known.shape[1]
    covariances, own = np.zeros((len(moves), count)), np.zeros(len(moves))
    # The sums, over the features so far, of their terms and of the products of two terms.
    singles, pairs = np.empty(count), np.empty(count)
    for row in range(len(moves)):
        singles[:], pairs[:] = 0.0, 0.0
        own_singles = own_pairs = 0.0
        total = covariances[row]
        for column, move in enumerate(moves[row]):
            if move == NO_MOVE:
                break
            size, sign, weight = sizes[row, column], 2.0 * (move % 2) - 1, weights[move // 2]
            offsets = known[move // 2]
            for other in range(count):
                theirs = sign * offsets[other]
                shared = max(min(size, theirs), 0.0)
                bend = shared * shared * (1.5 * max(size, theirs) - 0.5 * shared)
                term = weight * (straight * size * theirs + jumping * shared + bending * bend)
                total[other] += term * (1 + of_pairs * singles[other] + of_triples * pairs[other])
                pairs[other] += singles[other] * term
                singles[other] += term
            term = weight * size * (straight * size + jumping + bending * size * size)
            own[row] += term * (1 + of_pairs * own_singles + of_triples * own_pairs)
            own_pairs += own_singles * term
            own_singles += term
    return covariances, own
