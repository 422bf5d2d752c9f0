import itertools
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from xaibench.board.checked import CELL
from xaibench.board.permutation import public_advantage, subset_sums
from xaibench.board.rerun import FALSE_ALARMS
from xaibench.spaces.suites import SUITES

STRATA = list(itertools.product(SUITES["standard"].families, SUITES["standard"].dims))
PERFECT = 0, 1, 0, 0, 1, False, 0, 0


def honest(rng, strata=STRATA, count=20):
    """Often exact at low d, never at high d, and now and then a failure."""
    sample = {}
    for family, dim in strata:
        loss = rng.beta(2, 3, count) * (rng.random(count) > (0.5 if dim < 8 else 0))
        loss[rng.random(count) < 0.02] = 1
        precision = np.where(loss == 0, 1, rng.binomial(8, (1 - loss) / dim) / 8)
        cells = sample[family, dim] = np.zeros(count, CELL)
        cells["loss"], cells["precision"], cells["regret"] = loss, precision, loss**2
        cells["first_regret"] = loss * rng.random(count)
    return sample


@given(st.lists(st.integers(0, 9), min_size=1, max_size=8), st.data())
def test_subset_sums_match_enumeration(values, data):
    size = data.draw(st.integers(1, len(values)))
    counts = Counter(map(sum, itertools.combinations(values, size)))
    expected = [counts[total] / counts.total() for total in range(max(counts) + 1)]
    assert subset_sums(np.array(values), size) == pytest.approx(expected)


def test_p_is_no_smaller_than_it_should_be_for_an_honest_method():
    rng, strata = np.random.default_rng(0), list(itertools.product("ab", (2, 32)))
    ps = [public_advantage(honest(rng, strata), honest(rng, strata), "loss").p for _ in range(200)]
    assert np.mean(np.array(ps) < 0.1) <= 0.1
    assert min(ps) > FALSE_ALARMS


def test_doing_better_on_fresh_instances_is_no_fault():
    public = honest(np.random.default_rng(0))
    fresh = {stratum: np.array([PERFECT] * 20, CELL) for stratum in STRATA}
    assert public_advantage(public, fresh, "loss").p == 1


@pytest.mark.parametrize(
    ("memorised", "instances"),
    [
        (STRATA, 2),
        ([stratum for stratum in STRATA if stratum[0] == "coupled"], 10),
        ([stratum for stratum in STRATA if stratum[1] == 128], 6),
        ([("plane", 64)], 20),
    ],
)
@pytest.mark.parametrize("ranked_by", ["loss", "regret"])
def test_memorising_a_part_is_caught(memorised, instances, ranked_by):
    rng = np.random.default_rng(1)
    public = honest(rng)
    for stratum in memorised:
        public[stratum][:instances] = PERFECT
    assert public_advantage(public, honest(rng), ranked_by).p < FALSE_ALARMS
