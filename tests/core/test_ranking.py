import numpy as np
import pytest

import xaibench as xb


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
