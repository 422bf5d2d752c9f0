"""The folders in format-1/ were written by release 0.1."""

import json
import math
import shutil
from pathlib import Path

import pytest

import xaibench as xb

OLD = Path(__file__).parent / "format-1"
SMALL = {"dims": [2, 4], "instances": 2, "budget_per_dim": 10, "jobs": 0, "progress": False}


def stored(name):
    return list(map(json.loads, (OLD / name / "results.jsonl").read_text().splitlines()))


@pytest.mark.parametrize("name", ["standard", "custom", "huge"])
def test_every_stored_field_is_kept_and_survives_saving(name, tmp_path):
    results = xb.load_results(OLD / name)
    rows = list(results.rows())
    assert [old.items() <= new.items() for old, new in zip(stored(name), rows, strict=True)] == [
        True
    ] * len(rows)
    assert (results.missing, results.manifest.settings.seeds) == (0, [0])
    assert {row["method"]: row["kind"] for row in rows} == {
        "shaky": None,
        "random": "reference",
        "empty": "reference",
    }
    results.save(tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["format"] == 2
    assert repr(xb.load_results(tmp_path)) == repr(results)


def test_the_summary_is_the_one_that_release_gave():
    line = xb.load_results(OLD / "standard").summary().loc["random"]
    assert line[[2, 4, "overall", "low", "high", "regret"]].tolist() == pytest.approx(
        [0.682291667, 0.84375, 0.763020833, 0.644522610, 0.881519056, 0.574917729], abs=1e-9
    )


def test_first_regret_is_worked_out_from_the_stored_clusters():
    results = xb.load_results(OLD / "standard")
    for row in results.rows():
        space = xb.make_space(row["family"], row["dim"], row["instance"])
        first = space.flip_distance(row["clusters"][:1]).min(initial=math.inf)
        assert row["first_regret"] == pytest.approx(1 - space.truth().distances[0] / first)
        assert (row["access"], row["exact"], row["max_order"]) == ("labels", True, row["dim"])
    assert [failure.cells for failure in results.failures] == [4]
    assert results.inspect("shaky", "plane", 4, 1).answer.strings == ["+000", "0-00", "++00"]


def test_a_users_family_is_not_taken_for_the_built_in_one_of_its_name():
    results = xb.load_results(OLD / "custom")
    for row in results.rows():
        own = row["family"] == "plane"
        assert (row["access"], row["exact"]) == ((None, None) if own else ("probabilities", True))
        assert (row["first_regret"] is None) == (own and bool(row["clusters"]))
    table = results.table(score="first_regret")
    assert "access not recorded" in table
    assert "First regret is unknown" in table
    assert math.isnan(results.summary().loc[("unknown", "random"), "first_regret"])
    assert results.inspect("random", "flat").space.access == "probabilities"
    with pytest.raises(xb.InputError, match="Cannot rebuild plane"):
        results.inspect("random", "plane")


def test_an_instance_whose_space_has_changed_is_neither_rescored_nor_paired(tmp_path):
    results = xb.load_results(OLD / "huge")
    assert {row["first_regret"] for row in results.rows() if row["clusters"]} == {None}
    with pytest.raises(xb.InputError, match="another space"):
        results.inspect("random")
    now = xb.run("dfest", families="plane", out=tmp_path, **SMALL | {"instances": [2**32]})
    with pytest.raises(xb.InputError, match="another space"):
        xb.load_results(OLD / "huge", tmp_path)
    assert (len(results.against(now)), len(now.against(results))) == (len(results), len(now))


def test_it_merges_with_format_2(tmp_path):
    xb.run("dfest", families=["sparse", "plane"], out=tmp_path, **SMALL)
    merged = xb.load_results(OLD / "standard", tmp_path, OLD / "custom")
    assert len(merged) == 24 + 8 + 24
    assert merged.compare("dfest", "random", score="first_regret").loc["overall", "cells"] == 8


def test_rows_without_their_manifest_open(tmp_path):
    shutil.copy(OLD / "custom/results.jsonl", tmp_path)
    assert {row["access"] for row in xb.load_results(tmp_path).rows()} == {None}


def test_a_damaged_row_is_named(tmp_path):
    (tmp_path / "results.jsonl").write_text(json.dumps(stored("standard")[-2] | {"dim": "four"}))
    with pytest.raises(xb.InputError, match=r"Line 1 .* dim"):
        xb.load_results(tmp_path)
