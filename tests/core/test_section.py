import numpy as np
import pytest
from matplotlib.figure import Figure

import xaibench as xb


def plot(space, answer=None, **options):
    return space.plot(answer, ax=Figure().subplots(), **options)


def marks(ax, shape):
    boxed = [text for text in ax.texts if text.get_bbox_patch()]
    return {
        int(text.get_text()): np.array(text.get_position())
        for text in boxed
        if type(text.get_bbox_patch().get_boxstyle()).__name__ == shape
    }


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def flipped_at(ax, point):
    image = ax.images[0]
    pixels, extent = len(image.get_array()), image.get_extent()[1]
    column, line = np.rint((point + extent) / (2 * extent) * (pixels - 1)).astype(int)
    return image.get_array()[line, column]


def test_at_two_features_each_true_cluster_is_marked_where_its_ray_flips():
    space = xb.make_space("sphere", 2, 1000)
    truth, found = space.truth(), marks(plot(space), "Circle")
    for at, (cluster, distance) in enumerate(zip(truth.clusters, truth.distances, strict=True)):
        assert found[at + 1] == pytest.approx(cluster / np.linalg.norm(cluster) * distance)


@pytest.mark.parametrize("dim", [3, 16, 128])
def test_the_plane_holds_the_nearest_true_ray_and_the_answers_first(dim):
    space = xb.make_space("sphere", dim, 1000)
    answer = xb.Ranking(["+-" + "+" * (dim - 2)])
    ax = plot(space, answer)
    true, given = marks(ax, "Circle")[1], marks(ax, "Square")[1]
    a, b = (r.clusters[0] / np.linalg.norm(r.clusters[0]) for r in (space.truth(), answer))
    distances = space.truth().distances[0], space.flip_distance(answer)[0]
    assert np.linalg.norm([true, given], axis=1) == pytest.approx(distances)
    assert true @ given == pytest.approx(a @ b * np.prod(distances))
    for point in (true, given):
        assert (flipped_at(ax, 0.97 * point), flipped_at(ax, 1.03 * point)) == (False, True)


def test_with_no_other_ray_in_the_answer_the_plane_holds_two_true_ones():
    space = xb.make_space("plane", 16, 1000)
    nearest = space.truth().clusters[:1]
    for answer in (None, xb.Ranking([]), xb.Ranking(nearest), xb.Ranking(-nearest)):
        assert {1, 2} <= set(marks(plot(space, answer), "Circle"))


def test_a_space_with_one_flip_or_none_is_drawn():
    class Corner(xb.Space):
        def flips(self, offsets):
            return offsets.min(axis=1) > 1

    assert set(marks(plot(Corner([0, 0, 0])), "Circle")) == {1}
    assert not plot(Corner([0, 0, 0], max_distance=1)).images[0].get_array().any()


def test_two_features_may_be_chosen():
    space = xb.make_space("funnel", 32, 1000)
    ax = plot(space, features=(3, 7))
    assert ax.get_ylabel() == "offset of feature 7"
    assert sum(line.endswith("° off") for line in legend(ax)) == 8
    with pytest.raises(xb.InputError, match="two different"):
        space.plot(features=(1, 1))
