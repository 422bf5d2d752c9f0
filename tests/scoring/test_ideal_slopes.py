import pytest

import xaibench as xb
from xaibench.core.clusters import directions
from xaibench.scoring.ideal_slopes import ideal_slopes


@pytest.mark.parametrize("family", ["plane", "sphere"])
@pytest.mark.parametrize("dim", [2, 8, 64])
def test_it_is_the_truth_where_one_vector_can_be(family, dim):
    for instance in range(1000, 1004):
        space = xb.make_space(family, dim, instance)
        assert xb.score(space, ideal_slopes(space)).loss == 0


@pytest.mark.parametrize(("family", "ranked_by"), [("coupled", "loss"), ("boosting", "regret")])
def test_it_is_no_worse_than_the_nearest_true_direction_and_often_better(family, ranked_by):
    gains = []
    for instance in range(1000, 1006):
        space = xb.make_space(family, 8, instance)
        slopes = directions(space.truth(1).clusters) / space.scale * (1 - 2 * space.label)
        answers = xb.Ranking.from_slopes(space.problem(0), slopes), ideal_slopes(space)
        plain, ideal = (getattr(xb.score(space, answer), ranked_by) for answer in answers)
        gains.append(plain - ideal)
    assert min(gains) >= 0
    assert sum(gain > 0 for gain in gains) >= 3


def test_it_is_shown_in_a_run_but_is_no_method():
    with pytest.raises(xb.InputError, match="made from the key"):
        xb.get_method("ideal-slopes")
    frame = xb.run("ideal-slopes", families="plane", dims=4, instances=2, jobs=0).frame
    rows = frame[frame["method"] == "ideal-slopes"]
    assert rows[["kind", "loss", "queries"]].to_numpy().tolist() == [["reference", 0, 0]] * 2
