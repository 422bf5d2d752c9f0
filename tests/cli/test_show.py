import json

import pytest
import typer
from typer.testing import CliRunner

import xaibench as xb
from tests.runner.helpers import xaibench
from xaibench.cli import show

SMALL = {"families": "plane", "dims": [4, 8], "instances": 2, "jobs": 0, "progress": False}


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("runs")
    xb.run({"mine": "dfest"}, out=root / "a", **SMALL)
    xb.run("random", out=root / "b", **SMALL)
    return [str(root / "a"), str(root / "b")]


def shown(*arguments):
    app = typer.Typer()
    app.command()(show.command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.mark.parametrize("format", ["table", "markdown", "latex", "html", "csv", "json"])
def test_it_prints_and_compares_in_every_format(folders, format):
    results = xb.load_results(*folders)
    options = ["--by", "family", "--score", "regret", "--format", format]
    assert (
        shown(*folders, *options) == results.table("family", score="regret", format=format) + "\n"
    )
    difference = results.compare("mine", "random", score="regret").loc["overall", "difference"]
    figure = repr(float(difference)) if format in ("csv", "json") else f"{difference:.3f}"
    assert figure in shown(*folders, *options, "--compare", "mine", "random")


def test_it_adds_the_leaderboard_and_keeps_to_a_part(folders):
    options = [
        "--against",
        "leaderboard",
        "--methods",
        "mine,lime",
        "--dims",
        8,
        "--format",
        "json",
    ]
    rows = json.loads(shown(folders[0], *options))["rows"]
    assert [(row["method"], "4" in row) for row in rows] == [("mine", False), ("lime", False)]


def test_it_draws_a_table_or_the_worst_cell(folders, tmp_path):
    shown(*folders, "--plot", tmp_path / "table.pdf")
    text = shown(*folders, "--worst", "random", "--plot", tmp_path / "cell.svg")
    assert str(xb.load_results(*folders).inspect("random")) in text
    assert (tmp_path / "table.pdf").read_bytes().startswith(b"%PDF")
    assert "Penalty" in (tmp_path / "cell.svg").read_text()
    with pytest.raises(xb.InputError, match="Cannot write"):
        shown(*folders, "--plot", tmp_path / "absent/plot.png")


def test_a_folder_with_no_results_is_a_wrong_call(tmp_path):
    done = xaibench("show", "absent", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "There is no absent" in done.stderr
