import numpy as np
import pytest
from matplotlib.figure import Figure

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


def test_the_plot_marks_each_true_cluster_where_its_ray_flips():
    space = xb.make_space("sphere", 2, 1000)
    ax = space.plot(ax=Figure().subplots())
    marks = {
        text.get_text(): np.array(text.get_position()) for text in ax.texts if text.get_bbox_patch()
    }
    truth = space.truth()
    for rank, (cluster, distance) in enumerate(zip(truth.clusters, truth.distances, strict=True)):
        assert marks[str(rank + 1)] == pytest.approx(cluster / np.linalg.norm(cluster) * distance)
    flipped = ax.images[0].get_array()
    assert flipped[0, 0]
    assert not flipped[250, 250]


def test_the_plot_lists_clusters_that_leave_its_plane():
    space = xb.make_space("funnel", 32, 1000)
    ax = space.plot(space.truth(), features=(3, 7), ax=Figure().subplots())
    assert "* not in this plane" in [text.get_text() for text in ax.get_legend().get_texts()]
    with pytest.raises(xb.InputError, match="two different"):
        space.plot(features=(1, 1))
