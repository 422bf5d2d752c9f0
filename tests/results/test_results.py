import csv
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import xaibench as xb
from tests.results.helpers import results_of, row
from xaibench.results.records import Origin


@pytest.fixture(scope="module")
def ladder():
    options = {"families": ["sparse", "plane"], "dims": [4, 16], "instances": 4, "jobs": 0}
    return xb.run(["dfest", "random"], budget_per_dim=[10, 100], **options)


@pytest.mark.parametrize("by", ["dim", "family", "order"])
def test_a_summary_holds_the_means_of_the_frame(ladder, by):
    frame, summary = ladder.frame, ladder.summary(by)
    keys = frame[by].map(lambda key: "9+" if by == "order" and key > 8 else key)
    for (budget, method, key), cells in frame.groupby(
        ["budget_per_dim", "method", keys], sort=False
    ):
        assert summary.loc[(budget, method), key] == pytest.approx(cells["loss"].mean())
    for index, cells in frame.groupby(["budget_per_dim", "method"]):
        line = summary.loc[index]
        assert line["low"] <= line["overall"] <= line["high"]
        means = cells[["loss", "precision", "regret"]].mean().tolist()
        assert line[["overall", "precision", "regret"]].tolist() == pytest.approx(means)


def test_a_summary_by_budget_has_no_mean_across_budgets(ladder):
    summary = ladder.summary("budget")
    assert list(summary) == [10, "10 low", "10 high", 100, "100 low", "100 high", "failures"]
    assert summary.loc["dfest", 100] == ladder.summary().loc[(100, "dfest"), "overall"]


def test_a_printed_summary_hides_no_column(ladder):
    with pd.option_context("display.max_columns", 4):
        assert "overall" in str(ladder.summary("order"))
        assert "difference" in str(ladder.compare("dfest", "random"))


def test_compare_is_paired(ladder):
    table = ladder.compare("random", "dfest")
    overall = table.loc[(100, "overall")]
    assert overall["difference"] == pytest.approx(overall["a"] - overall["b"])
    assert (overall["better"], overall["cells"]) == ("dfest", 16)
    assert ladder.compare("random", "dfest", score="precision")["better"].iloc[-1] == "dfest"
    assert set(ladder.compare("dfest", "dfest")["better"]) == {"neither"}
    with pytest.raises(xb.InputError, match="choose from dfest, random, empty"):
        ladder.compare("dfest", "lime")


def test_suites_are_kept_apart():
    results = results_of(row(loss=0.2), row(loss=0.6, suite="soft"))
    assert results.summary()["overall"].to_dict() == {("soft", "a"): 0.6, ("standard", "a"): 0.2}
    assert results.table().count("lower is better") == 2


def test_means_cover_only_the_cells_that_every_method_has():
    results = results_of(row("a", 0.1), row("a", 0.9, dim=128), row("b", 0.2))
    assert results.summary()["overall"].to_dict() == {"a": 0.1, "b": 0.2}
    assert results.summary()["left out"].to_dict() == {"a": 1, "b": 0}
    assert "Means leave out" in results.table()

    rungs = results_of(row(loss=0.4, budget_per_dim=10), row(loss=0.1), row(loss=0.9, dim=128))
    assert rungs.summary("budget").loc["a", [10, 100]].tolist() == [0.4, 0.1]


@pytest.mark.parametrize("by", ["dim", "family", "budget", "order"])
def test_methods_that_share_no_cell_get_no_mean(by):
    results = results_of(row("a"), row("b", dim=4))
    assert "0.5" not in results.table(by)
    with pytest.raises(xb.InputError, match="share no cell"):
        results.compare("a", "b", by=by)


@pytest.mark.parametrize("by", ["dim", "family", "budget", "order"])
def test_every_format_gives_the_same_numbers(ladder, by):
    column = "100" if by == "budget" else "overall"
    expected = ladder.summary().loc[(100, "empty"), "overall"]
    assert json.loads(ladder.table(by, format="json"))["rows"][-1][column] == expected
    assert pd.read_csv(io.StringIO(ladder.table(by, format="csv")))[column].iloc[-1] == (
        pytest.approx(expected)
    )
    for format in ("table", "markdown", "latex", "html"):
        text = ladder.table(by, format=format)
        assert f"{expected:.3f} (" in text
        assert "lower is better" in text


def test_names_stay_text():
    name = r"=1+1|<b>[red]$\x_%"
    results = results_of(row(name, 1.0, status="error", error="Oops: <script>", family="@f"))
    assert name in results.table()
    assert r"| =1+1\|&lt;b&gt;\[red\]\$\\x\_% |" in results.table(format="markdown")
    assert r"\textless{}b\textgreater{}{[}red{]}\$\textbackslash{}x\_\%" in results.table(
        format="latex"
    )
    header, line = csv.reader(io.StringIO(results.table("family", format="csv")))
    assert "'@f" in header
    assert "'" + name in line
    page = results._repr_html_()
    assert "<table" in page
    assert "<b>" not in page
    assert "Oops: &lt;script&gt;" in page

    ax = results.plot(Figure().subplots())
    ax.figure.savefig(io.BytesIO())
    assert ax.get_legend().get_texts()[0].get_text() == f"{name} (1 failed)"


def test_the_plot_draws_the_summary(ladder):
    ax = ladder.plot(Figure().subplots(), budget_per_dim=100)
    assert ax.lines[0].get_xydata().tolist() == [
        [dim, ladder.summary().loc[(100, "dfest"), dim]] for dim in (4, 16)
    ]
    assert len(ax.collections) == 3
    ax = ladder.plot(Figure().subplots(), by="budget")
    np.testing.assert_array_equal(ax.lines[1].get_xdata(), [10, 100])
    with pytest.raises(xb.InputError, match=r"\[10, 100\] with budget_per_dim="):
        ladder.plot()


@pytest.mark.parametrize("by", ["dim", "family", "budget", "order"])
@pytest.mark.parametrize("score", xb.Score._fields)
def test_any_score_is_tabled_and_drawn_by_any_grouping(ladder, by, score):
    results = ladder if by == "budget" else ladder.select(budget_per_dim=10)
    points = results.intervals(by, score=score).query(f"method == 'random' and {by} != 'overall'")
    ax = results.plot(Figure().subplots(), by=by, score=score)
    assert ax.lines[1].get_ydata().tolist() == points[score].tolist()
    assert (
        results.summary(by, score=score).loc["random", points[by]].tolist()
        == points[score].tolist()
    )
    line = next(x for x in results.table(by, score=score).splitlines() if x.startswith("random"))
    assert all(f"{mean:.3f}" in line for mean in points[score])


def test_saving_leaves_a_users_own_file_alone(tmp_path):
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(xb.InputError, match=r"already holds a run\.json"):
        results_of(row()).save(tmp_path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["{}"]


def test_saving_and_loading_loses_nothing(ladder, tmp_path):
    ladder.save(tmp_path)
    loaded = xb.load_results(tmp_path)
    pd.testing.assert_frame_equal(loaded.frame, ladder.frame)
    assert loaded.manifest == ladder.manifest
    assert repr(pickle.loads(pickle.dumps(loaded))) == repr(ladder)
    with pytest.raises(xb.InputError, match="already holds"):
        ladder.save(tmp_path)


def test_files_saved_again_on_windows_still_load(ladder, tmp_path):
    ladder.save(tmp_path)
    for file in tmp_path.iterdir():
        file.write_bytes((file.read_text() + "\n").replace("\n", "\r\n").encode("utf-8-sig"))
    assert list(xb.load_results(tmp_path).rows()) == list(ladder.rows())


def test_loading_merges_runs_and_counts_a_cell_once(tmp_path):
    results_of(row("a"), row("empty")).save(tmp_path / "1")
    results_of(row("b"), row("empty", seconds=9)).save(tmp_path / "2")
    merged = xb.load_results(tmp_path / "1", tmp_path / "2")
    assert (len(merged), list(merged.summary().index)) == (3, ["a", "b", "empty"])


@pytest.mark.parametrize(
    ("other", "source_hash", "message"),
    [
        (row("b", revision=2), "1", "revisions 1 and 2"),
        (row(loss=0.1), "1", "different result"),
        (row(dim=4), "2", "different code"),
    ],
)
def test_runs_that_do_not_belong_together_are_refused(tmp_path, other, source_hash, message):
    for name, line, code in (("1", row(), "1"), ("2", other, source_hash)):
        results_of(line, methods={"a": Origin(spec=None, source_hash=code)}).save(tmp_path / name)
    with pytest.raises(xb.InputError, match=message):
        xb.load_results(tmp_path / "1", tmp_path / "2")


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("run.json", '{"format": 3}', "upgrade"),
        ("run.json", "[", "run.json is not JSON"),
        ("results.jsonl", "oops\n", "Line 1 of .* is not JSON"),
        ("results.jsonl", json.dumps(row(loss=float("nan"))), "Line 1 .* loss"),
        ("results.jsonl", "", "no results"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, file, content, message):
    results_of(row()).save(tmp_path)
    (tmp_path / file).write_text(content)
    with pytest.raises(xb.InputError, match=message):
        xb.load_results(tmp_path)


def test_a_huge_range_is_refused_without_being_listed():
    with pytest.raises(xb.InputError, match="budgets per dimension"):
        xb.load_leaderboard("quick", budget_per_dim=range(10**15))
    with pytest.raises(xb.InputError, match="Unknown instance 2"):
        xb.load_leaderboard("quick").select(instance=range(10**15))
