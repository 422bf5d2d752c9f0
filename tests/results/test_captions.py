"""Tables keep unlike runs apart, and say what was run."""

import csv
import io
import json

import pytest
from matplotlib.figure import Figure

import xaibench as xb
from tests.results.helpers import results_of, row, suite_rows
from xaibench.results.records import ModelFacts, Origin

FORMATS = ["table", "markdown", "latex", "html", "csv", "json"]
WHOLE = (
    "suite quick (revision 1), 100·d queries, 84 spaces of 6 families, given labels only, seed 0"
)


def written(results, format="table", **options):
    text = results.table(format=format, **options)
    if format == "json":
        return json.dumps(json.loads(text), ensure_ascii=False)
    return text.replace("$\\cdot$", "·").replace("--", "–")


@pytest.mark.parametrize(
    ("axes", "expected"),
    [
        ({}, WHOLE),
        ({"dim": [4, 8]}, "part of the quick suite (revision 1; d = 4, 8)"),
        ({"family": ["plane"]}, "part of the quick suite (revision 1; plane)"),
        ({"instance": [1000, 1001]}, "tuning instances outside the quick suite"),
        ({"instance": [0, 1, 2, 9]}, "not all in the quick suite (revision 1; instances 0–2, 9)"),
        ({"dim": [2, 3]}, "not all in the quick suite (revision 1; d = 2, 3)"),
        ({"seed": [0, 1, 2]}, "84 spaces of 6 families, given labels only, 3 seeds (0–2)"),
        ({"revision": [7]}, "another release"),
    ],
)
def test_every_format_says_what_was_run(axes, expected):
    results = results_of(*(r for m in "ab" for r in suite_rows(m, suite="quick", axes=axes)))
    texts = [written(results, format) for format in FORMATS]
    texts += [written(results, format, compare=("a", "b")) for format in FORMATS]
    texts += [results.plot(Figure().subplots()).get_title("left").replace("\n", " ")]
    texts += [repr(results.summary()), results.compare("a", "b")._repr_html_()]
    for text in texts:
        assert expected in text
        assert ("suite quick (revision 1)" in text) == (set(axes) <= {"seed"})


def test_a_suite_that_one_method_has_not_finished_is_a_part():
    results = results_of(*suite_rows("a", suite="quick"), *suite_rows("b", suite="quick")[1:])
    assert "part of the quick suite (revision 1), 100·d queries, 83 spaces" in results.table()


def test_cells_that_gave_a_method_different_things_are_never_averaged():
    soft = row(loss=0.6, suite="custom", family="two", access="probabilities")
    results = results_of(row(loss=0.2, suite="custom", family="one"), soft)
    assert results.summary()["overall"].to_dict() == {
        ("labels", "a"): 0.2,
        ("probabilities", "a"): 0.6,
    }
    assert results.table().count("given ") == 2
    with pytest.raises(xb.InputError, match="access="):
        results.plot()


@pytest.mark.parametrize("format", FORMATS)
def test_each_model_has_its_own_table_with_its_facts(format):
    facts = ModelFacts(
        measured_because="it is a function", fixed_columns=["sex"], no_flip=[3, 4], with_gaps=[5]
    )
    common = {"suite": "model", "access": "probabilities", "dim": 8, "max_order": 3}
    rows = row(family="f", exact=False, **common), row(family="Forest", regret=0.25, **common)
    results = results_of(*rows, models={"f": facts})
    assert results.summary()["overall"].to_dict() == {("Forest", "a"): 0.25, ("f", "a"): 0.5}
    text = written(results, format)
    for phrase in (
        "Regret by dimension",
        "model f, 1 row, d = 8, 100·d queries, given probabilities",
        "clusters of order up to 3, measured key",
        "it is a function",
        "held fixed: sex",
        "2 rows around which nothing flips",
        "1 row with missing values",
        "exact key",
    ):
        assert phrase in text


def test_each_suite_is_shown_by_the_score_that_ranks_it():
    trained = {"suite": "trained", "family": "forest", "access": "probabilities"}
    rows = [row("a", 0.1, regret=0.9, **trained), row("b", 0.8, regret=0.2, **trained)]
    lines = results_of(*rows).table().splitlines()
    assert lines[0] == "Regret by dimension, lower is better"
    assert [line.split() for line in lines[5:7]] == [
        ["b", "0.200", "0.200", "~1", "0.800", "0.200", "0.800"],
        ["a", "0.900", "0.900", "2", "0.100", "0.900", "0.100"],
    ]
    assert "& loss" in results_of(*rows).table(format="latex")
    both = results_of(*rows, row("a", 0.3)).summary()
    assert both[["score", "overall"]].to_numpy().tolist() == [
        ["loss", 0.3],
        ["regret", 0.9],
        ["regret", 0.2],
    ]


def test_references_are_never_ranked_and_a_kind_has_its_own_ranks():
    kinds = {"lime": "attribution", "dfest": "search", "mine": None, "ideal-slopes": "reference"}
    losses = {"lime": 0.4, "dfest": 0.2, "mine": 0.3, "ideal-slopes": 0.1, "empty": 0.9}
    results = results_of(*(row(m, loss, kind=kinds.get(m)) for m, loss in losses.items()))

    def ranks(**options):
        return results.summary(**options)["rank"].fillna(0).to_dict()

    assert ranks() == {"dfest": 1, "mine": 2, "lime": 3, "ideal-slopes": 0, "empty": 0}
    assert ranks(kind="attribution") == {"mine": 1, "lime": 2, "ideal-slopes": 0, "empty": 0}
    assert ranks(kind="search") == {"dfest": 1, "mine": 2, "empty": 0}
    lines = results.table(kind="attribution").splitlines()
    assert [line.split()[0] for line in lines[5:9]] == ["mine", "lime", "ideal-slopes", "empty"]
    assert "of attribution methods" in lines[0]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "only labels"),
        ({"kind": "search"}, "within the budget"),
        ({"access": "probabilities"}, "trees"),
        ({"access": "gradients", "queries": 0}, "no query"),
    ],
)
def test_empty_answers_are_counted_with_their_likely_cause(fields, cause):
    answers = [[], [], ["+0"]]
    rows = [row("quiet", instance=i, clusters=c, **fields) for i, c in enumerate(answers)]
    rows += [row("empty", instance=i, clusters=[], **fields) for i in range(3)]
    rows += [row("broken", instance=i, clusters=[], status="error", **fields) for i in range(3)]
    results = results_of(*rows)
    assert results.summary()["empty answers"].to_dict() == {"quiet": 2, "broken": 0, "empty": 0}
    for format in FORMATS:
        assert "quiet in 2 of 3 cells. Likely cause" in written(results, format)
        assert cause in written(results, format)
    assert "Empty answers" not in results.select(method=["empty", "broken"]).table()


def test_a_partials_arguments_are_under_the_table():
    origin = Origin(spec=None, source_hash="", arguments={"0": "'x'", "spread": "0.5"})
    assert "a was run with 'x', spread=0.5." in results_of(row(), methods={"a": origin}).table()


@pytest.mark.parametrize(
    "name", ["low", "overall", "precision", "method", "suite", "failures", "rank", "caption", "2"]
)
def test_a_family_may_have_any_name(name):
    losses = {name: 0.1, f"{name} (family)": 0.3, "other": 0.8}
    results = results_of(*(row(m, loss, family=f) for f, loss in losses.items() for m in "ab"))
    figures = [0.1, 0.3, 0.8, 0.4]
    assert results.summary("family").iloc[0, :4].tolist() == pytest.approx(figures)
    assert results.intervals("family")["loss"][::2].tolist() == pytest.approx(figures)
    assert results.compare("a", "b", by="family")["a"].tolist() == pytest.approx(figures)
    lines = results.table("family").splitlines()
    assert lines[3].split()[:2] == ["method", name]
    assert lines[5].split()[:5] == ["a", "0.100", "0.300", "0.800", "0.400"]
    header, line, _ = csv.reader(io.StringIO(results.table("family", format="csv")))
    assert len(set(header)) == len(header)
    assert list(map(float, line[4:8])) == pytest.approx(figures)
