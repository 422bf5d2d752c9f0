"""dfest, dfest-plus and their shared parts, on instances outside the suites."""

import numpy as np
import pytest

import xaibench as xb
from tests import naive
from xaibench.search.frontier import EXACT_TIE, Frontier
from xaibench.search.ledger import Ledger
from xaibench.search.local.group_tests import interacting_pairs
from xaibench.search.local.steps import Steps
from xaibench.search.neighbours import neighbours
from xaibench.spaces.registry import STANDARD_FAMILIES


def losses(method, families, dims, budget_per_dim, count=20, soft=False):
    spaces = [
        xb.make_space(family, dim, instance, soft=soft)
        for family in families
        for dim in dims
        for instance in range(5000, 5000 + count)
    ]
    run = xb.get_method(method)
    return np.array([xb.score(s, run(s.problem(budget_per_dim * s.dim))).loss for s in spaces])


@pytest.mark.parametrize("max_order", [1, 2, 4])
def test_neighbours_are_one_step_away_or_a_swap_at_the_limit(max_order):
    allowed = [c for c in naive.all_clusters(4) if np.count_nonzero(c) <= max_order]
    found, origins = neighbours(np.array(allowed, dtype=np.int8), max_order)
    for origin, cluster in enumerate(allowed):

        def is_swap(other, cluster=cluster):
            at_limit = np.count_nonzero(cluster) == np.count_nonzero(other) == max_order
            return at_limit and np.count_nonzero(np.subtract(cluster, other)) == 2

        expected = [
            other
            for other in allowed
            if (steps := naive.steps_between(cluster, other)) == 1
            or (steps == 2 and is_swap(other))
        ]
        assert sorted(tuple(c) for c in found[origins == origin].tolist() if any(c)) == expected


@pytest.mark.parametrize("batch", [1, 500])
def test_the_ledger_brackets_true_distances_and_never_asks_twice(batch):
    space = xb.make_space("plane", 3, 5000)
    problem = space.problem(10**5)
    ledger = Ledger(problem, batch)
    clusters = np.array(naive.all_clusters(3), dtype=np.int8)
    ids, distances = ledger.add(clusters), space.flip_distance(clusters)
    ledger.probe(ids, 1.0, 0.1)
    ledger.measure(ids, share=1e-6)
    assert ledger.high[ids] == pytest.approx(distances, rel=1e-6)
    assert ((ledger.low[ids] <= distances) & (distances <= ledger.high[ids])).all()
    remaining = problem.remaining
    ledger.probe(ledger.add(clusters[::-1]), 2.0, 0.1)
    assert problem.remaining == remaining


@pytest.mark.parametrize("dim", [12, 64])
def test_the_pairs_found_are_those_of_the_hidden_chain(dim):
    space = xb.make_space("coupled", dim, 5000)
    ledger = Ledger(space.problem(200 * dim))
    base = ledger.add(space.truth(1).clusters)
    ledger.probe(base, 1.0, 1.0)
    ledger.measure(base, share=1e-3)
    chain = np.zeros((dim, dim), dtype=bool)
    chain[space.boundary.chain[:-1], space.boundary.chain[1:]] = chain[
        space.boundary.chain[1:], space.boundary.chain[:-1]
    ] = True
    pairs = interacting_pairs(Steps(ledger, base[0], bits=8))
    assert not (pairs & ~chain).any()
    # The groups are random, so a pair may never be tested apart from the others.
    assert pairs.sum() >= 0.95 * chain.sum()


@pytest.mark.parametrize("dim", [2, 4, 8, 16, 32, 64, 128])
def test_dfest_solves_funnels(dim):
    assert np.mean(losses("dfest", ["funnel"], [dim], 100) == 0) >= 0.95


@pytest.mark.parametrize("family", ["funnel", "sparse", "plane", "sphere"])
@pytest.mark.parametrize("dim", [2, 8, 64])
def test_dfest_plus_solves_the_families_with_one_optimum(family, dim):
    assert np.mean(losses("dfest-plus", [family], [dim], 100) == 0) >= 0.95


def test_dfest_plus_solves_large_funnels_on_twelve_rows_a_feature():
    assert np.mean(losses("dfest-plus", ["funnel"], [64, 128], 12) == 0) >= 0.9


def test_dfest_plus_halves_the_loss_of_dfest_where_descent_stalls():
    for family in ("basins", "coupled"):
        plus, plain = (losses(name, [family], [32, 64], 100, 8) for name in ("dfest-plus", "dfest"))
        assert plus.mean() <= plain.mean() / 2


def test_dfest_plus_gains_from_probabilities():
    hard, soft = (losses("dfest-plus", STANDARD_FAMILIES, [4, 16], 10, 8, s) for s in (False, True))
    assert soft.mean() < 0.7 * hard.mean()


def test_dfest_plus_beats_dfest_on_a_tiny_budget():
    plus, plain = (losses(name, STANDARD_FAMILIES, [2, 4], 10) for name in ("dfest-plus", "dfest"))
    assert plus.mean() < 0.75 * plain.mean()


@pytest.mark.parametrize("method", ["dfest", "dfest-plus"])
@pytest.mark.parametrize("dim", [2, 12])
def test_a_model_that_never_flips_gets_no_answer(method, dim):
    class Never(xb.Space):
        def flips(self, offsets):
            return np.zeros(len(offsets), dtype=bool)

    assert len(xb.get_method(method)(Never(np.zeros(dim)).problem(1000))) == 0


def test_random_is_behind_empty_from_four_dimensions_up():
    for dim in (4, 16, 128):
        guess, blank = (
            losses(name, STANDARD_FAMILIES, [dim], 0, 10) for name in ("random", "empty")
        )
        assert guess.mean() > blank.mean()


def test_a_cluster_that_flipped_before_it_was_admitted_stays_a_contender():
    space = xb.make_space("funnel", 3, 5000)
    ledger = Ledger(space.problem(10**4))
    ids = ledger.add(space.truth(26).clusters[::-1].copy())
    # All flip at one distance, so nothing tells the nearest, which come last, from the others.
    ledger.probe(ids, space.max_distance, 1.0)
    frontier = Frontier(ledger)
    frontier.admit(ids)
    frontier.sort(EXACT_TIE)
    assert xb.score(space, frontier.answer()).loss == 0


def test_probabilities_find_interacting_pairs_on_ten_rows_a_feature():
    assert losses("dfest-plus", ["coupled"], [4], 10, soft=True).mean() < 0.15
