"""The site's figures are those that ``xb.Results`` gives for the same cells."""

import itertools

import pytest

import xaibench as xb
from tests.board.helpers import GUESS
from tests.runner.helpers import write
from xaibench.board.folder import read_entry
from xaibench.board.rescore import Rescorer
from xaibench.board.standings import standings
from xaibench.board.submit import submit

VARIANTS = """
    def reseeded(problem):
        problem.rng.random()
        return guess(problem)

    def frail(problem):
        return guess(problem) if problem.rng.random() < 0.7 else None
"""
NAMES = ["guess", "reseeded", "frail", "empty"]


@pytest.fixture(scope="module", params=["standard", "quick"])
def both(request, tmp_path_factory):
    root = tmp_path_factory.mktemp("standings")
    file = write(root / "methods.py", GUESS + VARIANTS)
    specs = [f"{file}:{name}" for name in NAMES[:-1]]
    options = {"budget_per_dim": 2, "jobs": 0, "progress": False}
    results = xb.run(specs, suite=request.param, out=root / "run", **options)
    rescorer = Rescorer()
    folders = [submit(name, name, board=root, from_run=root / "run").folder for name in NAMES]
    (track,) = standings([rescorer.check(read_entry(folder)) for folder in folders], rescorer)
    return results, track["views"]


def shown(view, score, column, method):
    return [values[NAMES.index(method)] for values in view[score]["columns"][str(column)]]


def close_to(*values):
    """Equal to the printed digit. An exact half may round either way."""
    wanted = [None if value != value else 1000 * value for value in values]
    return pytest.approx(wanted, abs=0.500001)


def test_the_headline_is_the_summary(both):
    results, views = both
    view = views["all/all"]
    for method, row in results.summary().iterrows():
        assert shown(view, "loss", "overall", method) == close_to(*row[["overall", "low", "high"]])
        assert shown(view, "precision", "overall", method)[:1] == close_to(row["precision"])
        assert view["failures"]["overall"][NAMES.index(method)] == row["failures"]


@pytest.mark.parametrize(
    ("by", "score"), [("dim", "loss"), ("family", "precision"), ("order", "regret")]
)
def test_every_group_has_the_same_interval(both, by, score):
    results, views = both
    for row in results.intervals(by, score=score).to_dict("records"):
        key, column = "all/all", row[by]
        if by != "dim" and column != "overall":
            key, column = f"{column}/all" if by == "family" else f"all/{column}", "overall"
        expected = close_to(row[score], row["low"], row["high"])
        assert shown(views[key], score, column, row["method"]) == expected


def test_family_and_order_combine(both):
    results, views = both
    cells = results.frame.query("method == 'guess' and family == 'sparse' and order == 2")
    for dim, losses in cells.groupby("dim")["loss"]:
        assert shown(views["sparse/2"], "loss", dim, "guess")[:1] == close_to(losses.mean())
    assert views["sparse/2"]["spaces"]["overall"] == len(cells)


@pytest.mark.parametrize("score", ["loss", "precision"])
def test_ranks_and_marks_follow_the_paired_comparison(both, score):
    results, views = both
    ranking = views["all/all"][score]
    assert sorted(ranking["order"]) == [0, 1, 2]
    for ahead, behind in itertools.pairwise(ranking["order"]):
        paired = results.compare(NAMES[ahead], NAMES[behind], score=score).loc["overall"]
        assert paired["difference"] * (1 if score == "precision" else -1) >= 0
        assert (ahead in ranking["close"]) == (paired["better"] == "neither")
