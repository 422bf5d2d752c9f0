import itertools
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

import xaibench as xb
from xaibench.scoring.agreement import stability_bins, top_k_agreement

SECOND = 1 / math.log2(3)  # the discounts of the first three places are 1, this and 1/2
IDEAL = 3 + 2 * SECOND + 1 / 2  # for the reference (3, 2, 1)
REVERSED = (1 + 2 * SECOND + 3 / 2) / IDEAL

# Small integers make ties common.
tied_rows = st.integers(2, 5).flatmap(
    lambda n: st.lists(
        st.lists(st.integers(-3, 3), min_size=n, max_size=n).filter(any), min_size=2, max_size=4
    )
)


@pytest.mark.parametrize(
    ("perturbed", "expected"),
    [
        ([[30, -20, 10]], 1),
        ([[1, 2, 3]], REVERSED),
        ([[2, 3, 1]], (2 + 3 * SECOND + 1 / 2) / IDEAL),
        ([[3, 2, 1], [1, 2, 3], [2, 3, 1]], REVERSED),
        ([[5, -5, 1]], (2.5 + 2.5 * SECOND + 1 / 2) / IDEAL),
        ([[7, 7, 7]], 2 * (1 + SECOND + 1 / 2) / IDEAL),
        ([[1, 0, 0]], (3 + 1.5 * (SECOND + 1 / 2)) / IDEAL),
    ],
)
def test_cases_worked_on_paper(perturbed, expected):
    assert xb.stability_score([3, -2, 1], perturbed) == pytest.approx(expected, abs=1e-6)


def test_the_order_within_a_tie_of_the_reference_costs_nothing():
    assert xb.stability_score([2, 2, 1], [[9, 5, 1], [5, 9, 1]]) == 1


def test_noise_does_not_break_a_tie_at_any_scale():
    tied = xb.stability_score([3, 2, 1], [[0.3, 0.3, 0.1]])
    for scale in (1e-30, 1, 1e30):
        assert xb.stability_score([3, 2, 1], scale * np.array([[0.3, 0.1 + 0.2, 0.1]])) == tied


@pytest.mark.filterwarnings("error")
def test_all_zero_attributions_are_undefined():
    assert math.isnan(xb.stability_score([0, 0, 0], [[1, 2, 3]]))
    assert math.isnan(xb.stability_score([1, 2, 3], [[1, 2, 3], [0, 0, 0]]))
    assert math.isnan(xb.stability_chance([0, 0, 0]))
    agreement = top_k_agreement([[1, 2], [0, 0]], 1)
    np.testing.assert_array_equal(agreement, [[1, np.nan], [np.nan, np.nan]])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(tied_rows)
def test_stability_matches_scikit_learn(rows):
    reference, *perturbed = np.abs(rows)
    expected = min(ndcg_score([reference], [row]) for row in perturbed)
    assert xb.stability_score(rows[0], rows[1:]) == pytest.approx(expected, abs=1e-6)


def test_pandas_objects_are_matched_by_name():
    reference = pd.Series({"a": 3, "b": 2, "c": 1})
    shuffled = reference[["c", "b", "a"]]
    assert xb.stability_score(reference, [shuffled]) == 1
    assert xb.stability_score(reference, pd.DataFrame([shuffled])) == 1
    assert xb.stability_score(reference, [shuffled.to_numpy()]) == pytest.approx(REVERSED)
    with pytest.raises(xb.InputError, match="'c' must stand exactly once"):
        xb.stability_score(reference, [shuffled.rename({"c": "d"})])


@pytest.mark.parametrize(
    ("reference", "perturbed", "cause"),
    [
        ([1, 2], [1, 2], "perturbed attributions must be rows"),
        ([1, 2], [], "perturbed attributions must be rows"),
        ([1, 2], [[1, 2], [1]], "all of one length"),
        ([[1, 2]], [[1, 2]], "reference attributions must be one vector"),
        (["a", "b"], [[1, 2]], "one vector of numbers"),
        ([1, 2], [[1, 2, 3]], "has 2 attributions, but each perturbed row has 3"),
        ([1, 2], [[1, np.nan]], "finite"),
        ([1, np.inf], [[1, 2]], "finite"),
    ],
)
def test_bad_input_names_its_cause(reference, perturbed, cause):
    with pytest.raises(xb.InputError, match=cause):
        xb.stability_score(reference, perturbed)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_chance_is_the_mean_over_every_set_of_rankings(count):
    rankings = list(itertools.permutations([1, 2, 3]))
    scores = [xb.stability_score([5, 1, 0], r) for r in itertools.product(rankings, repeat=count)]
    assert xb.stability_chance([5, 1, 0], count) == pytest.approx(np.mean(scores))


def test_chance_for_many_features_matches_a_simulation():
    rng = np.random.default_rng(1)
    reference = rng.exponential(size=30) ** 2
    scores = [xb.stability_score(reference, rng.random((10, 30))) for _ in range(500)]
    assert xb.stability_chance(reference) == pytest.approx(np.mean(scores), abs=0.005)
    assert xb.stability_chance(reference[::-1]) == xb.stability_chance(reference)


def test_agreement_worked_on_paper():
    agreement = top_k_agreement([[4, 3, 2, 1], [-9, 1, 8, 2], [1, 2, 3, 4], [5, 1, 1, 1]], 2)
    # The last row's second place goes to each of three features a third of the time.
    assert agreement[0] == pytest.approx([1, 1 / 2, 0, (1 + 1 / 3) / 2])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(tied_rows, st.integers(1, 2))
def test_agreement_averages_over_every_way_to_break_ties(rows, k):
    def tops(row):
        orders = itertools.permutations(range(len(row)))
        return [set(sorted(order, key=lambda i: -abs(row[i]))[:k]) for order in orders]

    shares = [len(a & b) / k for a, b in itertools.product(tops(rows[0]), tops(rows[1]))]
    assert top_k_agreement(rows, k)[0, 1] == pytest.approx(np.mean(shares))


def test_bins_worked_on_paper():
    assert stability_bins([0.9, 0.5, 0.71, 0.91, 0.7, 0.92], 3).tolist() == [2, 0, 1, 2, 1, 2]
    assert stability_bins([0.9, 0.5, 0.9], 8).tolist() == [1, 0, 1]
    with pytest.raises(xb.InputError, match="finite"):
        stability_bins([0.9, np.nan], 2)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(0, 12), min_size=4, max_size=9), st.integers(1, 4))
def test_bins_have_the_least_squared_error(values, count):
    def error(groups):
        return sum(len(group) * np.var(group) for group in groups)

    values = 0.9 + np.array(values) / 1000
    cuts = itertools.combinations(range(1, len(values)), count - 1)
    least = min(error(np.split(np.sort(values), cut)) for cut in cuts)
    bins = stability_bins(values, count)
    assert error(values[bins == b] for b in set(bins)) == pytest.approx(least, abs=1e-12)
