import numpy as np
import pytest

import xaibench as xb
from xaibench.studies.table.dfest import published_dfest
from xaibench.studies.table.lime import published_lime
from xaibench.studies.table.poster import POSTER, lies_within
from xaibench.studies.table.study import reproduce_table

# From reruns of the authors' notebook: DFEST's least and greatest loss and its queries, and the
# least and greatest loss of the lime package.
RERUN = {
    2: (3.81, 3.94, 11_500, 3.25, 3.25),
    4: (0.0625, 0.219, 12_000, 1.469, 1.469),
    8: (0.1875, 0.219, 89_000, 0.734, 0.766),
    16: (0.0234, 0.078, 34_000, 0.719, 0.734),
    32: (0.4375, 0.484, 254_000, 0.672, 0.672),
    64: (0.547, 0.594, 698_000, 0.652, 0.652),
    128: (0.649, 0.649, 1_508_000, 0.686, 0.686),
}


@pytest.fixture(scope="module")
def records():
    return {record["dim"]: record for record in reproduce_table(repeats=3)}


@pytest.mark.parametrize("dim", RERUN)
def test_dfest_matches_the_authors_code(records, dim):
    low, high, queries = RERUN[dim][:3]
    assert low - 0.05 <= records[dim]["dfest_loss"] <= high + 0.05
    assert records[dim]["dfest_queries"] == pytest.approx(queries, rel=0.06)


@pytest.mark.parametrize("dim", [2, 8, 16, 32, 64, 128])
def test_lime_matches_the_rerun(records, dim):
    low, high = RERUN[dim][3:]
    assert low - 0.05 <= records[dim]["lime_loss"] <= high + 0.05
    assert records[dim]["lime_queries"] == 5000


def test_at_d_4_lime_gives_the_reruns_loss_about_as_often_as_the_posters():
    space = xb.make_space("published", 4)
    answers = [published_lime(space, 5000, np.random.default_rng(seed))[0] for seed in range(60)]
    losses = [round(xb.ranking_loss(space.published_key(), answer), 3) for answer in answers]
    assert min(losses.count(RERUN[4][3]), losses.count(float(POSTER[4].losses["lime"]))) >= 18


def test_the_audit_finds_what_the_table_does_not_show(records):
    assert [record["key_in_top_8"] for record in records.values()] == [8, 8, 6, 7, 4, 2, 3]
    assert [dim for dim in records if records[dim]["key_true_loss"] == 0] == [4]
    shares = [record["lime_flip_share"] for record in records.values()]
    assert shares[:4] == pytest.approx([0.44, 0.45, 0.17, 0.015], rel=0.25)
    assert max(shares[4:]) < 0.001
    for dim, record in records.items():
        assert record["empty_true_loss"] == xb.score(xb.make_space("published", dim), []).loss
        assert record["lime_true_loss"] >= record["empty_true_loss"]
        assert record["empty_queries"] == record["random_queries"] == 0


@pytest.mark.parametrize("dim", POSTER)
def test_our_dfest_is_exact_within_its_budget(records, dim):
    record = records[dim]
    assert record["our_dfest_true_loss_max"] == 0
    assert 0 < record["our_dfest_queries"] <= 100 * dim
    assert record["times_fewer_queries"] == record["dfest_queries"] / record["our_dfest_queries"]


def test_the_posters_figure_at_d_2_fits_a_key_of_three():
    space, row = xb.make_space("published", 2), POSTER[2]
    streams = map(np.random.default_rng, range(10))
    answers = [published_dfest(space, row.precursors, row.clusters, rng)[0] for rng in streams]
    assert {len(answer) for answer in answers} == {3}
    assert {xb.ranking_loss(space.published_key(3), answer) for answer in answers} == {0, 1 / 3}


def test_a_record_depends_on_the_seed_and_not_on_the_other_dimensions(records):
    def untimed(record):
        return {name: value for name, value in record.items() if not name.endswith("_seconds")}

    assert untimed(reproduce_table([8], repeats=3)[0]) == untimed(records[8])
    reseeded = reproduce_table([8], repeats=3, seed=2**64 - 1)[0]
    assert reseeded["dfest_queries"] != records[8]["dfest_queries"]


@pytest.mark.parametrize(
    ("printed", "value", "expected"),
    [
        ("0.6718", 43 / 64, True),  # cut short
        ("1.594", 51 / 32, True),  # rounded up
        ("0.75", 0.75, True),
        ("0.675", 692 / 1024, True),
        ("0.675", 693 / 1024, False),
        ("0.675", 690 / 1024, False),
    ],
)
def test_a_printed_figure_stands_only_for_values_that_print_as_it(printed, value, expected):
    assert lies_within(printed, value, value) == expected
