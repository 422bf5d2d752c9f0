"""The surrogate search and its parts, on models that are in no suite."""

import itertools
import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier

import xaibench as xb
from xaibench.core.clusters import directions
from xaibench.core.model import Model
from xaibench.search.nearest import find_nearest
from xaibench.search.options import few_calls
from xaibench.search.surrogate import margin_process
from xaibench.search.surrogate.history import NO_MOVE, History
from xaibench.search.surrogate.mutation import Mutation
from xaibench.search.surrogate.tangent_planes import TangentPlanes


def logistic(dim, max_order=None, access="probabilities", budget=1000, k=8, label=0):
    """A linear model that flips where slopes·offset passes 1, and those slopes."""
    slopes, scale = np.random.default_rng(dim).normal(size=dim), np.linspace(0.5, 3, dim)

    def probabilities(rows):
        margins = (1 - 2 * label) * ((rows - 1) / scale @ slopes - 1)
        return 1 / (1 + np.exp(np.outer(margins, [1, -1]).clip(-500, 500)))

    def gradients(rows):
        both = probabilities(rows)
        return both, (1 - 2 * label) * np.outer(both.prod(axis=1), slopes / scale)

    model = Model(lambda rows: probabilities(rows).argmax(axis=1), probabilities, gradients)
    problem = xb.Problem(
        model.limited_to(access),
        background=lambda: np.zeros((0, dim)),
        source=np.ones(dim),
        scale=scale,
        label=label,
        max_distance=20,
        max_order=max_order,
        budget=budget,
        seed=0,
        k=k,
    )
    return problem, slopes


def rows_of_moves(*rays):
    return np.array([[*ray, *[NO_MOVE] * (3 - len(ray))] for ray in rays])


def test_the_covariance_is_the_sum_over_sets_of_up_to_three_shared_features():
    rng, (straight, jumping, bending, *by_order) = np.random.default_rng(0), (0.5, 1, 0.2, 0.3, 0.1)
    points, weights = rng.normal(size=(12, 5)) * (rng.random((12, 5)) < 0.8), rng.random(5)

    def naive(one, other):
        near = np.minimum(abs(one), abs(other)) * (one * other > 0)
        bend = near**2 * (3 * np.maximum(abs(one), abs(other)) - near) / 2
        terms = weights * (straight * one * other + jumping * near + bending * bend)
        return sum(
            weight * np.prod(chosen)
            for order, weight in enumerate([1, *by_order], 1)
            for chosen in itertools.combinations(terms, order)
        )

    moves = np.where(points == 0, NO_MOVE, 2 * np.arange(5) + (points > 0))
    sizes = np.take_along_axis(abs(points), np.argsort(moves), axis=1)
    moves.sort()
    known = margin_process._by_feature(moves, sizes, 5)
    variances = np.array([straight, jumping, bending, *by_order])
    covariances, own = margin_process._covariances(moves, sizes, known, weights, variances)
    assert covariances == pytest.approx(np.array([[naive(a, b) for b in points] for a in points]))
    assert own == pytest.approx(np.diag(covariances))


@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize(("access", "error"), [("probabilities", 0.15), ("gradients", 1e-9)])
def test_a_surrogate_predicts_an_untried_ray_from_its_moves(access, error, label):
    problem, slopes = logistic(4, 3, access, label=label)
    history = History(problem, 3)
    history.query(history.add(rows_of_moves(*np.arange(8)[:, None])), np.ones(8), 0)
    surrogate = (
        TangentPlanes(history)
        if access == "gradients"
        else margin_process.MarginProcess(history, np.ones(8))
    )
    ray = history.add(rows_of_moves([1, 2, 7]))
    surrogate.fit(ray, np.arange(8), 1.0)
    mean, deviation = surrogate.predict(ray, np.array([[0.01, 1.5]]))
    expected = np.array([0.01, 1.5]) * (slopes @ [1, -1, 0, 1]) / 3**0.5 - 1
    assert mean[0] == pytest.approx(expected, abs=error)
    assert deviation[0, 0] < deviation[0, 1]


@pytest.mark.parametrize("max_order", [1, 2, 3])
def test_mutation_reaches_every_allowed_ray_and_no_other(max_order):
    rng, rays = np.random.default_rng(0), rows_of_moves([0])[:, :max_order]
    for _ in range(3):
        rays = np.unique(Mutation(50, 50)(rays, np.arange(8), 4000, rng), axis=0)
    allowed = {
        moves
        for order in range(1, max_order + 1)
        for moves in itertools.combinations(range(8), order)
        if len({move // 2 for move in moves}) == order
    }
    assert sorted(tuple(ray[ray != NO_MOVE]) for ray in rays) == sorted(allowed)


class Band(xb.Space):
    """Flips only while the first feature has risen by 0.5 to 0.8."""

    def flips(self, offsets):
        return (offsets[:, 0] >= 0.5) & (offsets[:, 0] <= 0.8)

    def ray_distances(self, clusters):
        return np.where(clusters[:, 0] > 0, 0.5 * np.linalg.norm(clusters, axis=1), np.inf)


@pytest.mark.parametrize(("dim", "max_order"), [(2, None), (6, None), (12, 3)])
def test_a_band_is_found_although_every_ray_flips_back(dim, max_order):
    space = Band(np.zeros(dim), max_order=max_order)
    assert xb.score(space, find_nearest(space.problem(1000 * dim))).regret == 0


@pytest.mark.parametrize("access", ["labels", "probabilities", "gradients"])
@pytest.mark.parametrize(("dim", "max_order"), [(1, 1), (3, 1), (4, 4), (12, 2), (12, 10)])
def test_any_budget_and_limit_on_calls_is_kept(access, dim, max_order):
    for budget, calls in [(0, 9), (3, 9), (4, 9), (11, 3), (40, 99), (400, 1), (400, 6)]:
        problem, slopes = logistic(dim, max_order, access, budget)
        answer = find_nearest(problem, few_calls(calls))
        assert problem.calls <= calls
        assert np.count_nonzero(answer.clusters, axis=1).max(initial=0) <= max_order
        if answer.distances is not None:
            seen = np.isfinite(answer.distances)
            reached = directions(answer.clusters[seen]) @ slopes * answer.distances[seen]
            assert (reached > 1 - 1e-9).all()


@pytest.mark.parametrize("k", [8, 60])
def test_a_linear_model_gets_its_exact_ranking_at_a_low_order(k):
    problem, slopes = logistic(20, 3, budget=500 * k, k=k)
    assert find_nearest(problem).clusters.tolist() == (
        xb.Ranking.from_slopes(problem, slopes / problem.scale).clusters.tolist()
    )


@pytest.mark.parametrize("access", ["labels", "probabilities"])
def test_pairs_among_a_thousand_features_take_little_memory(access):
    problem, slopes = logistic(1000, 2, access, budget=20_000)
    tracemalloc.start()
    try:
        answer = find_nearest(problem, few_calls(100))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 200 * 2**20
    assert (
        directions(answer.clusters[:1]) @ slopes > 0.85 * np.sort(abs(slopes))[-2:].sum() / 2**0.5
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "budget_per_dim", "most"),
    [
        (RandomForestClassifier(30, max_depth=6, random_state=0), 10, 0.1),
        (GradientBoostingClassifier(n_estimators=40, random_state=0), 100, 0.02),
        (MLPClassifier((16, 16), random_state=0), 10, 0.01),
    ],
)
def test_trained_models_are_nearly_solved(model, budget_per_dim, most):
    rows, labels = make_classification(300, 16, n_informative=8, random_state=0)
    model.fit(rows, labels)
    spaces = [xb.model_space(model, row + 0.05, rows) for row in rows[:10]]
    # As in the suites, sources that lie almost on the boundary are left out.
    spaces = [space for space in spaces if space.truth().distances[0] >= 0.1]

    def regret(name):
        method = xb.get_method(name)
        return np.mean([xb.score(s, method(s.problem(budget_per_dim * 16))).regret for s in spaces])

    assert regret("dfest-plus") < min(most, regret("random-rays") / 4)
