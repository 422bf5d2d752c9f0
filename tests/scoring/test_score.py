import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import xaibench as xb
from tests import naive
from xaibench.spaces.registry import STANDARD_FAMILIES


class Table(xb.Space):
    """A space with any distance for each cluster, and so with any ties."""

    def __init__(self, distance_of):
        super().__init__(np.zeros(len(next(iter(distance_of)))), max_distance=10)
        self.distance_of = distance_of

    def ray_distances(self, clusters):
        return np.array([self.distance_of[tuple(cluster)] for cluster in clusters.tolist()], float)


def answers(dim):
    return st.lists(st.sampled_from(naive.all_clusters(dim)), max_size=10, unique=True)


@given(answers(3).filter(len), answers(3).filter(len))
def test_ranking_loss_equals_the_equation(key, answer):
    assert xb.ranking_loss(key, xb.Ranking(answer)) == pytest.approx(
        naive.ranking_loss(key, answer)
    )


@given(st.permutations([1, 2, 2, 3, 3, 3, 4, 5, 5, 5, *range(6, 22)]), answers(3))
def test_loss_is_the_least_over_all_right_keys(distances, answer):
    distance_of = dict(zip(naive.all_clusters(3), distances, strict=True))
    reachable = {c: d if d <= 10 else np.inf for c, d in distance_of.items()}
    assert xb.score(Table(distance_of), answer).loss == pytest.approx(
        naive.least_loss(reachable, answer)
    )


@given(st.sampled_from(STANDARD_FAMILIES), st.integers(2, 6), st.integers(0, 10**6), st.randoms())
def test_a_right_answer_is_perfect_in_any_order_of_its_ties(family, dim, instance, random):
    space = xb.make_space(family, dim, instance)
    clusters = np.array(random.sample(naive.all_clusters(dim), 3**dim - 1))
    nearest_first = np.argsort(space.flip_distance(clusters).round(11), kind="stable")
    assert xb.score(space, clusters[nearest_first[:8]]) == (0, 1, 0, 0)


def test_ties_too_many_to_list_still_count():
    space = Table(dict.fromkeys(naive.all_clusters(7), 1.0))
    assert xb.score(space, naive.all_clusters(7)[-8:]) == (0, 1, 0, 0)


def test_a_case_worked_on_paper():
    far = dict.fromkeys(naive.all_clusters(2), np.inf)
    space = Table(far | {(1, 0): 1, (1, 1): 2, (0, 1): 4})
    # The answer is cut to 3. Penalties: 1 for the second place, 1 for the first, and 3 for '0+'.
    result = xb.score(space, ["++", "+0", "--", "0+"])
    assert result == pytest.approx(((1 + 1 + 3) / 6, 2 / 3, 1 / 3, 1 / 2))
    # '++' is compared with the nearest at 1, and '0+' with the second at 2.
    assert xb.score(space, ["0+", "++"]).regret == pytest.approx((1 / 2 + 1 / 2 + 1) / 3)
    assert xb.score(space, []) == pytest.approx((4 / 6, 0, 1, 1))


def test_an_answer_of_the_wrong_width_is_refused():
    with pytest.raises(xb.InputError, match="each of the 4 features"):
        xb.score(xb.make_space("funnel", 4), ["+0"])
    with pytest.raises(xb.InputError, match="2 features but the answer has 3"):
        xb.ranking_loss(["+0"], ["+00"])
