import tracemalloc

import numpy as np
import pytest

import xaibench as xb
from tests import naive
from xaibench.core.ranking import check_answer
from xaibench.spaces.registry import STANDARD_FAMILIES


def plane(instance):
    """A linear space, with the slopes of P(class 1) per unit of x."""
    space = xb.make_space("plane", 8, instance)
    return space, space.boundary.axis / space.scale * (1 - 2 * space.label)


BOTH_LABELS = range(1000, 1006)


def test_the_instances_cover_both_labels():
    assert {plane(instance)[0].label for instance in BOTH_LABELS} == {0, 1}


def test_strings_and_arrays_give_the_same_ranking():
    ranking = xb.Ranking(["+0-", "00+"], [1, 2])
    assert ranking.clusters.tolist() == [[1, 0, -1], [0, 0, 1]]
    assert ranking.clusters.dtype == np.int8
    assert ranking == xb.Ranking(np.array([[1.0, 0, -1], [0, 0, 1]]))
    assert ranking.strings == ["+0-", "00+"]
    assert len(xb.Ranking([])) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((["00"],), "zero"),
        ((["+0", "+0"],), "twice"),
        (([[2, 0]],), "only -1, 0 and"),
        (([[257, 0]],), "only -1, 0 and"),
        (([[0.5, 1]],), "from_slopes"),
        (([[np.nan, 1]],), "only -1, 0 and"),
        ((["+x"],), "only -1, 0 and"),
        ((["+0", "+"],), "same length"),
        ((["+0"], [1, 2]), "one distance"),
    ],
)
def test_invalid_clusters_are_refused(arguments, cause):
    with pytest.raises(xb.InputError, match=cause):
        xb.Ranking(*arguments)


@pytest.mark.parametrize("instance", BOTH_LABELS)
def test_exact_inputs_convert_to_the_truth_of_a_plane(instance):
    space, slopes = plane(instance)
    problem, truth = space.problem(20_000), space.truth()
    baselines = space.background[:3]
    attributions = slopes * (space.source - baselines)
    points = problem.points(truth.clusters, truth.distances)

    assert xb.Ranking.from_slopes(problem, slopes) == truth
    assert xb.Ranking.from_attributions(problem, attributions, baselines) == truth
    assert xb.Ranking.from_attributions(problem, attributions[0], baselines[0]) == truth
    assert xb.Ranking.from_points(problem, [*points[::-1], *points, space.source]) == truth
    assert problem.remaining == problem.budget
    assert xb.Ranking.from_importances(problem, np.abs(space.boundary.axis)) == truth
    assert problem.remaining == 0


def limited(space, max_order):
    parts = {"black_box": space.black_box, "answer_key": space.answer_key}
    return xb.Space(space.source, space.scale, label=space.label, max_order=max_order, **parts)


@pytest.mark.parametrize("max_order", [1, 3, 8])
def test_each_conversion_keeps_to_the_order_and_names_its_kind(max_order):
    space, slopes = plane(1000)
    problem, baseline = limited(space, max_order).problem(2000), space.background[0]
    values = slopes * (space.source - baseline)
    problem.predict(space.background)
    attributions = [
        xb.Ranking.from_slopes(problem, slopes),
        xb.Ranking.from_attributions(problem, values, baseline),
        xb.Ranking.from_interactions(problem, {(i,): v for i, v in enumerate(values)}, baseline),
        xb.Ranking.from_importances(problem, np.abs(space.boundary.axis)),
    ]
    counterfactuals = [xb.Ranking.from_points(problem, baseline), xb.Ranking.from_queries(problem)]
    checked = [check_answer(answer, 8, max_order) for answer in attributions + counterfactuals]
    assert [answer.kind for answer in checked] == ["attribution"] * 4 + ["counterfactual"] * 2
    assert {len(answer) for answer in checked} == {8}

    allowed = [c for c in naive.all_clusters(8) if np.count_nonzero(c) <= max_order]
    best = xb.Ranking([allowed[i] for i in np.argsort(space.flip_distance(allowed))[:8]])
    assert attributions[:3] == [best] * 3


def test_an_unknown_kind_is_refused():
    with pytest.raises(xb.InputError, match="attribution, counterfactual, search"):
        xb.Ranking(["+0"], kind="rule")


@pytest.mark.parametrize("family", STANDARD_FAMILIES)
@pytest.mark.parametrize("dim", [2, 8, 64])
def test_one_exact_point_scores_as_its_slopes_do(family, dim):
    space = xb.make_space(family, dim, 1000)
    problem, nearest = space.problem(0), space.truth(1)
    point = problem.points(nearest.clusters, nearest.distances)
    slopes = (point - space.source) / space.scale**2 * (1 - 2 * space.label)
    answer = xb.Ranking.from_points(problem, point)
    assert answer == xb.Ranking.from_slopes(problem, slopes)
    assert xb.score(space, answer).first_regret == 0
    assert answer.distances == pytest.approx([*nearest.distances, *[np.inf] * 7])


@pytest.mark.parametrize("seed", range(10))
def test_empty_places_go_to_the_rays_that_cross_the_points_planes_soonest(seed):
    offsets = np.random.default_rng(seed).normal(size=(3, 5))
    own = sorted(offsets.tolist(), key=naive.norm)

    def nearness(cluster):
        return max(naive.dot(cluster, u) / naive.norm(cluster) / naive.dot(u, u) for u in own)

    by_nearness = sorted(naive.all_clusters(5), key=nearness, reverse=True)
    expected = list(dict.fromkeys([*map(naive.cluster_of, own), *by_nearness]))[:8]
    problem = xb.Space(np.ones(5), 2.0).problem(0)
    assert xb.Ranking.from_points(problem, 1 + 2 * offsets) == xb.Ranking(expected)


@pytest.mark.parametrize(("dim", "max_order"), [(2, 2), (12, 12), (12, 2)])
@pytest.mark.parametrize("batch", [1, 7, 3000])
@pytest.mark.parametrize("ask", ["predict", "predict_proba", "gradient"])
def test_from_queries_equals_from_points_on_every_flip_sent(dim, max_order, batch, ask):
    space = limited(xb.make_space("sphere", dim, 1000 + batch, gradients=True), max_order)
    problem = space.problem(3000)
    # Rows that draw ever nearer keep displacing those kept.
    offsets = problem.rng.normal(size=(3000, dim)) * np.linspace(3, 0.5, 3000)[:, None]
    rows = space.source + space.scale * offsets
    for sent in np.split(rows.copy(), range(batch, 3000, batch)):
        getattr(problem, ask)(sent)
        sent[:] = 0
    answer = xb.Ranking.from_queries(problem)
    expected = xb.Ranking.from_points(problem, rows[space.predict(rows) != space.label])
    assert (answer, answer.distances.tolist()) == (expected, expected.distances.tolist())


def test_from_queries_knows_nothing_of_a_refused_batch():
    problem = plane(1000)[0].problem(10)
    with pytest.raises(xb.BudgetExhausted, match="from_queries"):
        problem.predict(problem.background)
    assert len(xb.Ranking.from_queries(problem)) == 0
    assert problem.remaining == 10


def test_the_record_of_queries_does_not_grow():
    problem = plane(1000)[0].problem(10**6)
    problem.predict(problem.background)
    tracemalloc.start()
    try:
        for _ in range(999):
            problem.predict(problem.background)
        assert tracemalloc.get_traced_memory()[1] < 4 * problem.background.nbytes
    finally:
        tracemalloc.stop()


def test_knowing_nothing_gives_the_empty_ranking():
    problem = plane(1000)[0].problem(10)
    assert len(xb.Ranking.from_slopes(problem, np.zeros(8))) == 0
    assert len(xb.Ranking.from_points(problem, [])) == 0
    assert len(xb.Ranking.from_attributions(problem, np.zeros(8), problem.source)) == 0


@pytest.mark.parametrize(
    ("convert", "advice"),
    [
        (lambda p: xb.Ranking.from_slopes(p, np.full(8, np.nan)), "NaN"),
        (lambda p: xb.Ranking.from_slopes(p, np.ones(7)), r"\(8,\)"),
        (lambda p: xb.Ranking.from_slopes(p, np.ones((2, 8))), "pass class 1"),
        (lambda p: xb.Ranking.from_attributions(p, np.ones((1, 8, 2)), p.source), "class axis"),
        (lambda p: xb.Ranking.from_attributions(p, np.ones((8, 2)), p.source), "class axis"),
        (lambda p: xb.Ranking.from_attributions(p, np.ones(8), p.background), "each baseline"),
        (lambda p: xb.Ranking.from_importances(p, -np.ones(8)), "negative"),
        (lambda p: xb.Ranking.from_importances(p, np.ones(8)), "leave it some"),
    ],
)
def test_a_mistake_says_what_to_do(convert, advice):
    with pytest.raises(xb.InputError, match=advice):
        convert(plane(1000)[0].problem(0))
