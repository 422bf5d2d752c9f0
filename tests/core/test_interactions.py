import itertools
import math

import numpy as np
import pytest
from shapiq import ExactComputer

import xaibench as xb
from tests import naive
from xaibench.core.errors import InvalidAnswer
from xaibench.core.interactions import Polynomial


def problem_of(dim, label=0):
    return xb.Space(np.arange(dim) + 3.0, 10.0 ** np.linspace(-2, 2, dim), label=label).problem(0)


def height(coefficients, offset):
    return sum(a * math.prod(offset[i] for i in term) for term, a in coefficients.items())


def ray_heights(coefficients, clusters, distance):
    return [height(coefficients, distance * np.array(c) / naive.norm(c)) for c in clusters]


def greatest_heights(coefficients, dim, distance, max_order=math.inf):
    allowed = [c for c in naive.all_clusters(dim) if np.count_nonzero(c) <= max_order]
    return sorted(ray_heights(coefficients, allowed, distance), reverse=True)[:8]


def random_polynomial(rng, dim, degree):
    sizes = range(1, degree + 1)
    terms = [term for size in sizes for term in itertools.combinations(range(dim), size)]
    return {term: rng.normal() / len(term) for term in terms}


def exact_values(coefficients, offset, index, order):
    def game(coalitions):
        return np.array([height(coefficients, np.where(kept, 0, offset)) for kept in coalitions])

    return ExactComputer(n_players=len(offset), game=game)(index, order).dict_values


@pytest.mark.parametrize("index", ["k-SII", "STII", "FSII"])
@pytest.mark.parametrize(("degree", "baselines", "label"), [(2, 1, 0), (2, 3, 1), (3, 2, 0)])
def test_exact_values_of_a_polynomial_give_its_best_clusters(index, degree, baselines, label):
    rng = np.random.default_rng([degree, baselines])
    problem, coefficients = problem_of(4, label), random_polynomial(rng, 4, degree)
    offsets = rng.normal(size=(baselines, 4))
    values = [exact_values(coefficients, offset, index, degree) for offset in offsets]
    answer = xb.Ranking.from_interactions(problem, values, problem.source + problem.scale * offsets)

    way_out = {term: -a if label else a for term, a in coefficients.items()}
    distance = np.linalg.norm(offsets, axis=1).mean()
    expected = greatest_heights(way_out, 4, distance)
    assert ray_heights(way_out, answer.clusters.tolist(), distance) == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(20))
def test_the_search_agrees_with_trying_every_cluster(seed):
    rng = np.random.default_rng(seed)
    dim = 2 + seed % 5
    coefficients = random_polynomial(rng, dim, 2 + seed % 2)
    for max_order in {1, 2, dim - 1, dim}:
        found = Polynomial(coefficients, dim).highest(1.5, 8, max_order).tolist()
        expected = greatest_heights(coefficients, dim, 1.5, max_order)
        assert ray_heights(coefficients, found, 1.5) == pytest.approx(expected)


def test_a_pure_three_way_interaction_is_found_among_many_features():
    problem = problem_of(200)
    active = (3, 77, 150)
    small = exact_values({(0, 1, 2): 1.0}, np.ones(3), "k-SII", 3)
    values = {tuple(active[i] for i in term): value for term, value in small.items()}
    answer = xb.Ranking.from_interactions(problem, values, problem.source + problem.scale)
    best = answer.clusters[:4]
    assert (np.count_nonzero(best, axis=1) == 3).all()
    assert (best[:, active].prod(axis=1) == 1).all()


@pytest.mark.parametrize("label", [0, 1])
def test_single_features_rank_as_attributions_do(label):
    rng, problem = np.random.default_rng(label), problem_of(12, label)
    values = rng.normal(size=(5, 12))
    baselines = problem.source + problem.scale * rng.normal(size=(5, 12))
    mappings = [{(i,): value for i, value in enumerate(row)} for row in values]
    expected = xb.Ranking.from_attributions(problem, values, baselines)
    assert xb.Ranking.from_interactions(problem, mappings, baselines) == expected


def test_pairs_on_which_the_baselines_disagree_are_ignored():
    problem, slopes = problem_of(3), np.array([1.0, -0.7, 0.2])
    shares = [{(i,): -slopes[i] - pair / 2 * (i < 2) for i in range(3)} for pair in (9, -8)]
    values = [{**shares[0], (0, 1): 9}, {**shares[1], (1, 0): -8}]
    answer = xb.Ranking.from_interactions(problem, values, [problem.source + problem.scale] * 2)
    assert answer == xb.Ranking.from_slopes(problem, slopes / problem.scale)


@pytest.mark.parametrize("values", [{}, {(): 0.5}, {(0,): 0.0, (0, 1): 0.0}])
def test_no_effect_gives_the_empty_ranking(values):
    problem = problem_of(3)
    assert len(xb.Ranking.from_interactions(problem, values, problem.source + 1)) == 0


def test_a_baseline_at_the_source_tells_nothing():
    problem = problem_of(3)
    assert len(xb.Ranking.from_interactions(problem, {(0, 1): 1.0}, problem.source)) == 0


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.ones((3, 3)), "must be mappings"),
        ([{}, {}], "not 2 for 1"),
        ({0: 1.0}, "must be a tuple"),
        ({(0, 0): 1.0}, "distinct"),
        ({(3,): 1.0}, "from 0 to 2"),
        ({(-1,): 1.0}, "from 0 to 2"),
        ({("age",): 1.0}, "from 0 to 2"),
        ({(0,): math.nan}, "finite"),
        ({(0,): [0.1, 0.9]}, "class 1"),
        ({(0,): "high"}, "real numbers"),
        ({(0, 1): 1.0, (1, 0): 1.0}, "once"),
    ],
)
def test_bad_values_name_their_cause(values, cause):
    problem = problem_of(3)
    with pytest.raises(InvalidAnswer, match=cause):
        xb.Ranking.from_interactions(problem, values, problem.source + 1)
