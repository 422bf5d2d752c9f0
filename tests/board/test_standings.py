"""The site's figures are those that ``xb.Results`` gives for the same cells, to the last digit."""

import itertools

import pytest

import xaibench as xb
from tests.board.helpers import GUESS
from tests.runner.helpers import write
from xaibench.board.listing import listed
from xaibench.board.standings import ALL, CLOSE, track_of
from xaibench.board.submit import submit
from xaibench.scoring.scores import SCORES

VARIANTS = """
    def reseeded(problem):
        problem.rng.random()
        return guess(problem)

    def frail(problem):
        return guess(problem) if problem.rng.random() < 0.7 else None
"""
KINDS = {"guess": "counterfactual", "reseeded": "search", "frail": "counterfactual", "empty": None}


@pytest.fixture(scope="module")
def one_run(tmp_path_factory):
    """One run, as its results and as the track of entries that were made from it."""
    root = tmp_path_factory.mktemp("standings")
    file = write(root / "methods.py", GUESS + VARIANTS)
    specs = [f"{file}:{name}" for name, kind in KINDS.items() if kind]
    results = xb.run(
        specs, suite="quick", budget_per_dim=2, jobs=0, progress=False, out=root / "run"
    )
    for name, kind in KINDS.items():
        about = {"kind": kind} if kind else {}
        submit(name, name, board=root, from_run=root / "run", about=about, jobs=0)
    entries = [checked for checked in listed(root)[0] if not checked.published]
    return results, track_of("quick", 2, entries)


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    """A whole suite: the published entries, as results and as the track of an empty board."""
    board = tmp_path_factory.mktemp("empty")
    (board / "entries").mkdir()
    entries, _ = listed(board)
    return xb.load_leaderboard("standard", 100), track_of("standard", 100, entries)


def only(results, family):
    return xb.Results([row for row in results.rows() if row["family"] == family], results.manifest)


def columns(track, family, by):
    """Each group's summary, by the label that ``xb.Results`` gives it."""
    found = {"overall": track["groups"][family]}
    for column in track["tables"][family]["breakdowns"][by]:
        found[column["title"].split()[-1]] = track["groups"][column["group"]]
    return found


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("source", ["one_run", "published"])
def test_every_figure_is_that_of_the_results(request, source, score):
    results, track = request.getfixturevalue(source)
    names = [row["name"] for row in track["rows"]]
    for family, table in track["tables"].items():
        chosen = results if family == ALL else only(results, family)
        for by in table["breakdowns"]:
            summaries = columns(track, family, by)
            records = chosen.intervals(by, score=score).to_dict("records")
            assert len(records) == len(summaries) * len(names)
            for record in records:
                summary, row = summaries[str(record[by])], names.index(record["method"])
                figures = [record[name] for name in (score, "low", "high")]
                printed = " ".join(f"{figure:.3f}" for figure in figures if figure == figure)
                assert summary["scores"][score]["figures"][row] == printed
                assert summary["failures"][row] == record["failures"]


def test_the_means_are_those_that_the_command_prints(one_run):
    results, track = one_run
    lines = {line.split()[0]: line for line in str(results).splitlines() if line.strip()}
    overall, *by_dim = (each["scores"]["loss"] for each in columns(track, ALL, "dim").values())
    for row, described in enumerate(track["rows"]):
        means = " ".join(scored["figures"][row].split()[0] for scored in by_dim)
        expected = "{} {} ({}–{})".format(means, *overall["figures"][row].split())
        assert expected in " ".join(lines[described["name"]].split())


@pytest.mark.parametrize(
    ("by", "score"), [("dim", "loss"), ("family", "precision"), ("order", "first_regret")]
)
def test_each_columns_order_and_marks_follow_the_paired_comparison(one_run, by, score):
    results, track = one_run
    names = [row["name"] for row in track["rows"]]
    compared = {}
    for pair in itertools.permutations([name for name in names if KINDS[name]], 2):
        compared[pair] = results.compare(*pair, by=by, score=score).rename(index=str)
    gaps = set()
    for label, summary in columns(track, ALL, by).items():
        for among, ranking in summary["scores"][score]["rankings"].items():
            order = [names[row] for row in ranking["rows"]]
            assert sorted(order) == [n for n in names if KINDS[n] and among in (ALL, KINDS[n])]
            for pair, gap in zip(itertools.pairwise(order), ranking["gaps"], strict=True):
                paired = compared[pair].loc[label]
                assert paired["difference"] * (-1) ** SCORES[score].higher_is_better < 1e-12
                assert (gap == CLOSE) == (paired["better"] == "neither")
                gaps.add(gap)
    assert len(gaps) == 2
