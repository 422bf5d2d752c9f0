import json

import numpy as np
import pytest

import xaibench as xb


class Band(xb.Space):
    """Flips while the first offset is between 1 and 1.5, so each ray flips back."""

    def flips(self, offsets):
        return (offsets[:, 0] >= 1) & (offsets[:, 0] <= 1.5)


def test_a_users_space_gets_its_truth_from_the_first_flip_of_each_ray():
    space = Band([5, -5], [10, 0.1], label=1)
    truth = space.truth()
    assert truth.strings[0] == "+0"
    assert set(truth.strings[1:]) == {"++", "+-"}
    assert truth.distances == pytest.approx([1, 2**0.5, 2**0.5], rel=1e-12)
    assert space.predict([[17, 0], [5, 0]]).tolist() == [0, 1]
    assert space.predict_proba([17, 0]).tolist() == [[1, 0]]
    assert xb.score(space, ["+0", "+-", "++"]) == (0, 1, 0, 0)


def test_a_users_space_that_cannot_be_scored_says_why():
    class Always(xb.Space):
        def flips(self, offsets):
            return np.ones(len(offsets), dtype=bool)

    with pytest.raises(xb.InputError, match="own source"):
        Always([0, 0]).truth()
    with pytest.raises(xb.InputError, match="define nearest"):
        Band(np.zeros(11)).truth()
    with pytest.raises(xb.InputError, match="no truth"):
        xb.score(Band([0, 0], max_distance=0.5), [])
    with pytest.raises(xb.InputError, match="scale"):
        Band([0, 0], [1, 0])


class ThinBand(xb.Space):
    """Flips in a thin band along the first feature, and again outside a sphere."""

    def __init__(self, width, start=1.005, **options):
        super().__init__(np.zeros(4), **options)
        self.start, self.width = start, width

    def flips(self, offsets):
        on_axis = np.abs(offsets[:, 1:]).max(axis=1) < 0.1
        band = on_axis & (offsets[:, 0] > self.start) & (offsets[:, 0] < self.start + self.width)
        return band | (np.linalg.norm(offsets - 0.01 * np.arange(4), axis=1) > 3)


@pytest.mark.parametrize("max_distance", [8, 400])
@pytest.mark.parametrize("start", [0.01, 1.005, 2.9])
def test_a_measured_key_finds_a_thin_flip_inside_the_kth_distance(start, max_distance):
    space = ThinBand(0.0005, start, max_distance=max_distance)
    assert not space.exact
    assert space.truth().strings[0] == "+000"
    assert space.truth().distances[0] == pytest.approx(start)


def test_an_answer_that_lands_in_a_flip_that_the_steps_missed_is_an_error():
    space = ThinBand(1e-7)
    assert "+000" not in space.truth().strings
    with pytest.raises(xb.InputError, match=r"key is wrong.*\+000 flips at 1.005.*ray_distances"):
        xb.score(space, xb.Ranking(["+000"], [1.005 + 5e-8]))
    # A distance that is only claimed proves nothing.
    assert xb.score(space, xb.Ranking(["+000"], [0.5])).precision == 0


class Slope(xb.Space):
    def flips(self, offsets):
        return offsets[:, :2] @ [1, 0.5] > 1


@pytest.mark.parametrize(
    "listed", [[], ["0+00", "0++0"], [f"0+{a}{b}" for a in "-0+" for b in "-0+"]]
)
def test_an_answer_that_beats_a_users_list_is_an_error(listed):
    class Listed(Slope):
        def nearest(self, k):
            return listed

    with pytest.raises(xb.InputError, match=r"key is wrong.*\+\+00"):
        xb.score(Listed(np.zeros(4)), ["++00"])


def test_a_user_may_give_exact_distances():
    class Exact(Slope):
        def ray_distances(self, clusters):
            speeds = clusters[:, :2] @ [1, 0.5] / np.linalg.norm(clusters, axis=1)
            return np.divide(1, speeds, out=np.full(len(speeds), np.inf), where=speeds > 0)

    exact, measured = Exact(np.zeros(3)), Slope(np.zeros(3))
    assert exact.exact
    assert exact.truth().distances == pytest.approx(measured.truth().distances)


def test_max_order_limits_the_truth_and_lets_more_features_be_walked():
    space = Slope(np.zeros(40), max_order=2)
    assert (space.max_distance, space.problem(0).max_order) == (4 * 2**0.5, 2)
    assert space.truth().distances[:3] == pytest.approx([2**0.5 / 1.5, 1, 2**0.5])
    # Any idle feature ties with the eighth, so any of them is right.
    answer = np.zeros((8, 40), dtype=int)
    answer[:, 0], answer[0, 1], answer[range(2, 8), range(34, 40)] = 1, 1, -1
    assert xb.score(space, answer) == (0, 1, 0, 0)


def test_a_space_takes_over_what_its_twin_has_measured():
    first, twin = ThinBand(0.01), ThinBand(0.01)
    expected = xb.score(first, first.truth())
    twin.ground_truth.recall(json.loads(json.dumps(first.ground_truth.known())))
    twin.flips = None
    assert twin.truth() == first.truth()
    del twin.flips
    assert xb.score(twin, first.truth()) == expected
