"""The page, in a real browser. Its boards are made up: test_standings.py checks the figures."""

import csv
import itertools
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import xaibench as xb
from tests.board.helpers import ROOT
from tests.board.made_up import built_in, crowd, made_up
from xaibench.board.answers import spaces_of
from xaibench.board.contents import Contents
from xaibench.board.picture import SPACE
from xaibench.board.site import render_page
from xaibench.core.kinds import KINDS
from xaibench.methods.registry import METHODS
from xaibench.scoring.intervals import Spaces, excludes_zero
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

REPOSITORY = "https://example.org/owner/xaibench"
MARKUP = '</script><script>document.title="x"</script><img src=x> | [a](javascript:1), {{ 1 }}; "'
LONG = "A description that goes on and on. " * 8 + "The end"
WIDE = "W" * 40
STANDARD, SOFT = ("standard", 100), ("soft", 10)
TRACKS = [STANDARD, SOFT, ("soft", 100), ("trained", 100), ("gradient", 10)]
PHONE = {"width": 360, "height": 700}
REFERENCES = {name for name, method in METHODS.items() if method.baseline}


@pytest.fixture(scope="module")
def entries():
    slow = [{"suite": "standard", "budget_per_dim": 100, "reason": "-Too slow, sadly"}]
    texts = {"author": "=1+1", "description": MARKUP, "url": "https://example.org/a_(b)"}
    board = [
        *built_in(TRACKS),
        *crowd(6, [STANDARD, SOFT]),
        made_up("frail", 0.3, [STANDARD, SOFT], failing=0.5, kind="search", verified=[SOFT]),
        made_up("7", 0.45, [STANDARD], **texts),
        made_up(WIDE, 0.5, [STANDARD], kind="attribution", author="A. Name", description=LONG),
        made_up("old", 0.3, [], outdated=[STANDARD], kind="search"),
        made_up("slow", 0.3, [SOFT], left_out=slow, kind="attribution"),
    ]
    return {checked.entry.name: checked for checked in board}


@pytest.fixture(scope="module")
def publish(tmp_path_factory):
    def write(board, repository=None):
        path = tmp_path_factory.mktemp("site") / "index.html"
        path.write_text(render_page(Contents.of(list(board)), repository), encoding="utf-8")
        return path

    return write


@pytest.fixture(scope="module")
def site(publish, entries):
    return publish(entries.values(), REPOSITORY)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH: install it to test the leaderboard's page.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-background-networking"]
        )


@pytest.fixture(scope="module")
def watched(browser):
    """One offline tab for all the tests, and every error, message or request that it has made."""
    tab, faults = browser.new_page(offline=True), []
    tab.on("pageerror", lambda error: faults.append(error))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    return tab, faults


@pytest.fixture
def tab(watched):
    tab, faults = watched
    faults.clear()
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.emulate_media(media="null", color_scheme="light")
    yield tab
    assert faults == []


@pytest.fixture
def page(tab, site):
    return visit(tab, site.as_uri())


def visit(tab, address):
    """Arrive afresh, as someone who was sent a link does."""
    tab.goto("about:blank")
    tab.goto(address)
    tab.wait_for_selector("#table tr")
    return tab


def choose(page, **choices):
    for menu, value in choices.items():
        page.select_option(f"#{menu}", value)


def names(page, part="ranked"):
    return page.locator(f"#{part} .name").all_text_contents()


def column(page, key, inner=""):
    return page.locator(f'#ranked td[data-column="{key}"] {inner}').all_text_contents()


def cell(page, name, key):
    return page.inner_text(f'[data-entry="{name}"] [data-column="{key}"]')


def legend(page):
    return page.locator("#legend button").all_text_contents()


def looks(page):
    """Each line's colour, dashes and marker."""
    return page.eval_on_selector_all(
        "#by-dim .series",
        """lines => Object.fromEntries(lines.map(line => [line.dataset.series, [
            getComputedStyle(line).color,
            line.querySelector("polyline").getAttribute("stroke-dasharray"),
            line.querySelector(".marker").getAttribute("d"),
        ]]))""",
    )


def state(page):
    return page.inner_text("#board"), looks(page), page.input_value("#budget")


def download(page):
    with page.expect_download() as started:
        page.click("#download")
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return started.value.suggested_filename, list(csv.DictReader(file))


def clipped(page):
    """The visible text that lies outside the page's width, or that its box cuts off."""
    return page.evaluate(
        """() => [...document.querySelectorAll("main *:not(svg *, option, thead .rank)")]
            .filter(node => node.checkVisibility())
            .filter(node => {
                const box = node.getBoundingClientRect();
                const hides = getComputedStyle(node).overflow !== "visible";
                const bounded = node.matches("td, th") || hides && !node.matches("select, svg");
                const overflows = node.scrollWidth > node.clientWidth + 1
                    || node.scrollHeight > node.clientHeight + 1;
                return box.left < 0 || box.right > innerWidth || bounded && overflows;
            })
            .map(node => node.outerHTML.slice(0, 120))"""
    )


# What a first visit shows


def test_the_first_screen_has_the_task_and_who_leads_each_suite(page):
    cards = page.locator("#leaders article")
    shown = [suite for suite in SUITES if suite != "quick"]
    assert cards.locator("h3").all_inner_texts() == [SUITES[suite].title for suite in shown]
    for part in (page.locator("h1"), page.locator("#picture"), *cards.all()):
        box = part.bounding_box()
        assert box["y"] + box["height"] < 800

    for suite, card in zip(shown, cards.all(), strict=True):
        card.locator("a").click()
        assert page.input_value("#suite") == suite
        assert page.input_value("#score") == SUITES[suite].ranked_by
        assert abs(page.locator("#standings").bounding_box()["y"]) < 50
        first = f"{names(page)[0]} our own {column(page, 'overall', '.mean')[0]}"
        assert card.locator(".first").inner_text().split() == first.split()
        choose(page, kind="counterfactual")
        best = [names(page)[0], column(page, "overall", ".mean")[0]]
        assert card.locator(".counterfactual dd > *").all_inner_texts() == best


def test_the_picture_is_of_a_real_space(page):
    space = xb.make_space(*SPACE)
    rays = page.eval_on_selector_all(
        ".ray",
        """rays => rays.map(ray => {
            const {cx, cy} = ray.querySelector("circle");
            const [x, y] = [cx.baseVal.value, cy.baseVal.value];
            const kept = share => document.querySelector(".kept")
                .isPointInFill(new DOMPoint(share * x, share * y));
            return [ray.dataset.cluster, Math.hypot(x, y), kept(0.97) && !kept(1.03)];
        })""",
    )
    clusters, lengths, on_the_boundary = zip(*rays, strict=True)
    distances = space.flip_distance(clusters)
    assert distances.tolist() == space.truth().distances.tolist()
    assert np.array(lengths) / lengths[-1] == pytest.approx(distances / distances[-1], abs=0.002)
    assert all(on_the_boundary)


def test_every_term_is_explained(page):
    terms = page.locator("#terms dt").all_text_contents()
    assert {"Cluster", "Space", "Family", "Budget", "Attribution", "coupled", "deep"} <= set(terms)
    text = page.inner_text("#terms")
    assert "100·d is 100 for each feature" in text
    for name, score in SCORES.items():
        assert f"{score.meaning} {score.direction.capitalize()}" in text
        choose(page, score=name)
        assert f"{score.direction}. {score.meaning}" in page.inner_text("#meaning")


def test_the_page_leads_to_the_repository(page):
    assert page.get_attribute("#repository", "href") == REPOSITORY
    assert page.inner_text("#install").startswith(f"pip install git+{REPOSITORY}\n")
    links = page.eval_on_selector_all("a[href*='/blob/HEAD/']", "links => links.map(a => a.href)")
    assert links
    for link in links:
        assert (ROOT / link.partition("/blob/HEAD/")[2]).is_file()
    folder = page.get_attribute('[data-entry="entry 1"] .about a', "href")
    assert folder == f"{REPOSITORY}/tree/HEAD/leaderboard/entries/entry%201"


def test_the_example_method_works(page):
    namespace = {}
    exec(page.inner_text("#example"), namespace)
    space = xb.make_space("plane", dim=4, soft=True)
    assert xb.score(space, namespace["my_method"](space.problem(400))).regret < 0.05


def test_our_own_method_says_so_on_its_row(page):
    ours = page.locator("#table tr:has(.ours) .name").all_inner_texts()
    assert ours == [name for name, method in METHODS.items() if method.ours] != []
    assert "Our own method, designed with these families in view" in cell(page, ours[0], "method")


def test_the_trained_data_keep_their_credit(page):
    assert not page.is_visible("#credit")
    choose(page, suite="trained")
    assert page.inner_text("#credit") == SUITES["trained"].credit
    assert SUITES["trained"].credit in page.inner_text("footer")


# The table


def test_marks_belong_to_a_run(page, entries):
    failures = entries["frail"].cells[STANDARD]["failed"].sum()
    assert cell(page, "frail", "failures") == str(failures)
    assert ["†" in cell(page, "frail", key) for key in ("overall", "d2", "d4")] == [1, 1, 0]
    assert "self-reported" in cell(page, "frail", "method")
    assert names(page, "unranked") == ["old", "slow"]
    assert re.search(r"(?s)outdated.*revision 0.*left out.*Too slow", page.inner_text("#unranked"))
    choose(page, suite="soft", budget="10")
    assert "verified" in cell(page, "frail", "method")
    assert "7" not in names(page)


def test_references_are_shown_and_never_ranked(page):
    assert set(names(page, "references")) == REFERENCES
    assert set(page.locator("#references .rank").all_text_contents()) == {""}
    assert not REFERENCES & set(names(page))


def test_ranks_within_a_kind(page, entries):
    everyone = names(page)
    for kind in KINDS:
        of_kind = [name for name in everyone if entries[name].entry.kind == kind]
        choose(page, kind="all")
        assert f"#2 in {kind}" in cell(page, of_kind[1], "method")
        choose(page, kind=kind)
        assert names(page) == of_kind
        ranks = [int(rank.strip(" ≈")) for rank in column(page, "rank")]
        assert ranks == list(range(1, len(of_kind) + 1))
        assert names(page, "references") == ["empty", "random"]
        assert names(page, "ceiling") == ["ideal-slopes"] * (kind == "attribution")
    assert "ideal-slopes" in page.inner_text("[data-suite=standard] .attribution + .reference")


@pytest.mark.parametrize(("score", "kind"), [("loss", "all"), ("precision", "search")])
def test_the_close_mark_describes_the_order_shown(page, entries, score, kind):
    choose(page, suite="soft", budget="10", family="sphere", score=score, kind=kind)
    frame = pd.DataFrame(spaces_of(SUITES["soft"]), columns=["family", "dim", "instance"])
    chosen = frame.query("family == 'sphere' and dim == 128")

    def is_close(*pair):
        first, second = (entries[name].cells[SOFT][score][chosen.index] for name in pair)
        _, low, high = Spaces(chosen).estimate((first - second)[:, None])
        return not excludes_zero(low, high)[0]

    for descending in (score == "precision", score != "precision"):
        page.click("#sort-d128")
        means = list(map(float, column(page, "d128", ".mean")))
        assert means == sorted(means, reverse=descending)
        direction = page.get_attribute("th:has(#sort-d128)", "aria-sort")
        assert direction == ("descending" if descending else "ascending")
        expected = [*itertools.starmap(is_close, itertools.pairwise(names(page))), False]
        assert len(set(expected[:-1])) == 2
        assert ["≈" in rank for rank in column(page, "rank")] == expected
        ranked = [row for row in download(page)[1] if row["rank"]]
        assert [row["close_to_next"] == "true" for row in ranked] == expected
    assert column(page, "rank")[-1] == "1"
    assert "d = 128" in page.inner_text("#ranked-by")


def test_an_order_that_is_no_ranking_has_no_close_mark(page):
    ranks = dict(zip(names(page), column(page, "rank"), strict=True))
    page.click("#sort-method")
    assert names(page) == sorted(ranks, key=str.lower)
    assert column(page, "rank") == [ranks[name].strip(" ≈") for name in names(page)]
    page.click("#sort-failures")
    assert names(page)[-1] == "frail"
    assert "≈" not in page.inner_text("#table")


def test_the_columns_can_be_families_orders_or_scores(page, entries):
    cells = entries["lime"].cells[STANDARD]
    choose(page, by="order")
    assert cell(page, "lime", "order2").startswith(
        f"{cells['loss'][cells['order'] == 2].mean():.3f}"
    )
    choose(page, by="score")
    assert cell(page, "lime", "first_regret").startswith(f"{cells['first_regret'].mean():.3f}")
    choose(page, by="family")
    plane = cell(page, "lime", "plane")
    choose(page, family="plane")
    assert (page.input_value("#by"), cell(page, "lime", "overall")) == ("dim", plane)


def test_only_the_headline_budget_is_called_so(page):
    choose(page, suite="soft")
    assert "100·d queries ·" in page.inner_text("#facts")
    assert "headline" not in page.inner_text("#standings")
    choose(page, budget="10")
    assert "10·d queries, the headline budget" in page.inner_text("#facts")


# The address


def test_back_and_forward_step_through_the_views(page):
    steps = [
        lambda: choose(page, suite="soft"),
        lambda: page.click("#sort-d8"),
        lambda: page.click("#legend button"),
        lambda: page.click("[data-suite=trained] a"),
    ]
    states = [state(page)]
    for step in steps:
        step()
        assert state(page) != states[-1]
        states.append(state(page))
    for earlier in reversed(states[:-1]):
        page.go_back()
        assert state(page) == earlier
    page.go_forward()
    assert state(page) == states[1]


def test_a_link_or_a_reload_shows_what_the_sender_saw(page):
    choose(page, suite="soft", budget="10", family="coupled", kind="attribution", score="regret")
    page.click("#sort-d128")
    page.click("#sort-d128")
    page.click("#legend button")
    page.click("summary")
    page.click("#other-lines >> text=entry 4")
    page.click("nav >> text=Terms")
    sent = state(page)
    assert abs(page.locator("#terms").bounding_box()["y"]) < 50
    page.reload()
    page.wait_for_selector("#table tr")
    assert state(page) == sent
    page.wait_for_function("() => Math.abs(terms.getBoundingClientRect().y) < 50")
    assert state(visit(page, page.url)) == sent
    assert not page.is_visible("#notice")
    assert abs(page.locator("#standings").bounding_box()["y"]) < 50


def test_a_link_to_a_view_that_does_not_exist_says_so(tab, site):
    wishes = ["suite=quick", "budget=7", "family=forest", "sort=d3", "lines=gone", "order=<b>"]
    page = visit(tab, f"{site.as_uri()}#score=regret&{'&'.join(wishes)}")
    for wish in wishes:
        assert "{} “{}”".format(*wish.split("=")) in page.inner_text("#notice")
    assert "regret" not in page.inner_text("#notice")
    assert (page.input_value("#suite"), page.input_value("#score")) == ("standard", "regret")
    choose(page, score="loss")
    assert not page.is_visible("#notice")


def test_another_suite_keeps_the_choices_that_it_has(page):
    def chosen():
        return [page.input_value(f"#{menu}") for menu in ("budget", "score", "family")]

    choose(page, family="plane", suite="soft")
    assert chosen() == ["100", "loss", "plane"]
    choose(page, suite="gradient")
    assert chosen() == ["10", "regret", "all"]
    choose(page, score="precision", suite="soft")
    assert chosen() == ["10", "precision", "all"]


# The CSV


def test_the_csv_is_the_whole_table(page):
    name, lines = download(page)
    rows = {row["method"]: row for row in lines}
    assert list(rows) == names(page, "table")
    for key in ("overall", "d2"):
        mean, low, high = (rows["frail"][key + end] for end in ("", " low", " high"))
        assert cell(page, "frail", key) == f"{mean}†\n{low}–{high}"
        assert rows["frail"][f"{key} failures"] == cell(page, "frail", "failures")
    assert rows["frail"]["d4 failures"] == "0"
    slow = [rows["slow"][key] for key in ("status", "note", "overall", "seconds")]
    assert slow == ["left out", "'-Too slow, sadly", "", ""]
    assert (rows["old"]["status"], rows["empty"]["reference"]) == ("outdated", "true")
    assert rows["dfest-plus"]["ours"] == "true"

    assert name == "xaibench-standard-100d-loss-by-dim.csv"
    choose(page, family="plane", kind="search", by="order")
    assert download(page)[0] == "xaibench-standard-100d-plane-search-loss-by-order.csv"


def test_text_stays_text_on_the_page_and_in_the_csv(page):
    assert page.title() == "xaibench leaderboard"
    assert MARKUP in cell(page, "7", "method")
    assert page.get_attribute('[data-entry="7"] .name a', "href") == "https://example.org/a_(b)"
    row = next(row for row in download(page)[1] if row["method"] == "7")
    assert (row["author"], row["description"]) == ("'=1+1", MARKUP)


# The charts


def test_the_charts_start_with_the_best_of_every_kind(page, entries):
    choose(page, suite="soft")
    assert {entries[name].entry.kind for name in legend(page)} == {*KINDS, None}
    assert page.locator('#by-dim [data-series="dfest-plus"] .marker').count() == 7
    points = page.locator('#by-budget [data-series="dfest-plus"] title').all_text_contents()
    assert len(points) == 2
    assert points[1] == f"dfest-plus: {column(page, 'overall', '.mean')[0]}"


def test_lines_can_be_told_apart_and_keep_their_looks(page):
    page.click("summary")
    page.focus("#other-lines button")
    for _ in range(page.locator("#other-lines button").count()):
        page.keyboard.press("Enter")
    drawn = looks(page)
    colours = [look[0] for name, look in drawn.items() if name not in REFERENCES]
    assert len(set(colours)) == len(colours) == len(names(page)) > 16
    assert len({tuple(look) for look in drawn.values()}) == len(drawn)
    heights = page.eval_on_selector_all(".series text", "all => all.map(t => t.y.baseVal[0].value)")
    assert min(np.diff(heights[: len(drawn)])) >= 14

    removed = legend(page)[1]
    page.click("#legend button >> nth=1")
    assert looks(page) == {name: look for name, look in drawn.items() if name != removed}
    page.click("#usual-lines")
    assert len(legend(page)) == 6 + len(REFERENCES)


# Screens, keyboard and paper


@pytest.mark.parametrize("width", [320, 360, 768, 1021, 1280])
def test_nothing_is_cut_or_hidden(tab, site, entries, width):
    tab.set_viewport_size({"width": width, "height": 700})
    page = visit(tab, f"{site.as_uri()}#lines={','.join(entries)}")
    for by in ("dim", "order", "family", "score"):
        choose(page, by=by)
        assert clipped(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert f"{LONG}\nBy A. Name" in cell(page, WIDE, "method")
    assert page.locator("#legend button:visible").count() == len(names(page)) + len(REFERENCES)


def test_a_phone_names_each_figure_and_follows_dark_mode(page):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    title = "node => getComputedStyle(node, '::before').content"
    assert page.eval_on_selector('#ranked [data-column="d128"]', title) == '"d = 128"'
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 25)"
    page.click("#sort-d128")
    assert column(page, "d128", ".mean") == sorted(column(page, "d128", ".mean"))


@pytest.mark.parametrize("size", [PHONE, {"width": 1280, "height": 500}], ids=["phone", "desktop"])
def test_the_keyboards_focus_is_always_in_sight(page, size):
    page.set_viewport_size(size)
    page.focus("#sort-d4")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.id") == "sort-d4"
    in_sight = """() => {
        const box = document.activeElement.getClientRects()[0];
        const top = document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2);
        return [document.activeElement.id, document.activeElement.contains(top)];
    }"""
    page.focus("summary")
    reached = set()
    while "suite" not in reached:
        page.keyboard.press("Shift+Tab")
        name, seen = page.evaluate(in_sight)
        assert seen, name
        reached.add(name)
    assert {"sort-d128", "sort-seconds", "download", "kind"} <= reached


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
@pytest.mark.parametrize("by", ["dim", "order"])
def test_print_has_every_column_at_full_size(page, tmp_path, by):
    choose(page, by=by)
    figures = page.locator("#table .mean").all_text_contents()
    page.pdf(path=tmp_path / "page.pdf", format="A4")
    command = ["pdftotext", "-raw", tmp_path / "page.pdf", "-"]
    text = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert all(text.count(figure) >= figures.count(figure) for figure in figures)
    assert "Time" in text
    assert "Download CSV" not in text
    # A browser shrinks what is too wide, so also lay the page out at the width of A4's text.
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})
    assert clipped(page) == []


# Other boards


def test_a_hundred_entries(tab, publish):
    path = publish(crowd(100, [("trained", 100)]))
    assert path.stat().st_size < 400_000
    page = visit(tab, path.as_uri())
    rows = page.locator("#ranked [data-entry]:visible")
    assert (rows.count(), len(legend(page)), len(download(page)[1])) == (25, 6, 100)
    page.emulate_media(media="print")
    assert rows.count() == 100
    page.emulate_media(media="null")
    page.click("#fold")
    assert page.evaluate("document.activeElement.dataset.entry") == names(page)[25]
    assert rows.count() == 100
    visit(tab, page.url)
    assert rows.count() == 100


def test_the_readers_own_entry_among_the_published_with_no_repository(tab, publish):
    track = ("gradient", 10)
    mine = made_up("mine", 0.9, [track], kind="search")
    others = [*crowd(30, [track], published=True), made_up("lime", 0.3, [SOFT], published=True)]
    page = visit(tab, publish([mine, *others]).as_uri())
    page.click("#local >> text=mine")
    assert names(page)[-1] == "mine"
    assert page.is_visible('[data-entry="mine"]')
    assert page.locator("tr:has(.local) .name").all_inner_texts() == ["mine"]
    assert "mine" in legend(page)
    assert page.locator("a:not([href^='#'])").count() == 0
    assert page.inner_text("#install").startswith("pip install .\n")
    assert "In a clone" in page.inner_text("#take-part")


def test_tracks_with_nothing_to_rank(tab, publish):
    board = [made_up("empty", 0.8, [("quick", 100)]), made_up("old", 0, [], outdated=[SOFT])]
    page = visit(tab, publish(board).as_uri())
    assert "No entry is ranked yet" in page.inner_text("#leaders")
    assert (names(page, "table"), page.is_visible("#charts")) == (["old"], False)
    assert [row["method"] for row in download(page)[1]] == ["old"]
    choose(page, suite="quick", family="sparse", by="order")
    assert page.inner_text("#ranked-by") == "No entry is ranked here yet."
    assert names(page, "table") == legend(page) == ["empty"]
    assert "one space" in page.inner_text("#references")


def test_a_board_with_no_entry(tab, publish):
    tab.goto(publish([]).as_uri())
    assert "No entry is ranked yet" in tab.inner_text("#leaders")
    assert not tab.is_visible("#standings")


def test_the_leaders_need_no_javascript(browser, site):
    with browser.new_context(java_script_enabled=False, offline=True) as context:
        page = context.new_page()
        page.goto(site.as_uri())
        assert "dfest-plus" in page.inner_text("[data-suite=gradient]")
        assert "need JavaScript" in page.inner_text("main")
