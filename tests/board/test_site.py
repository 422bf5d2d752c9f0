"""The page, in a real browser, and the README beside it."""

import csv
import shutil

import pytest

import xaibench as xb
from tests.board.helpers import EXAMPLE, GUESS, copy_entry, edit_entry, submit_quick
from tests.runner.helpers import write
from xaibench.board.entry import LeftOut
from xaibench.board.folder import read_entry
from xaibench.board.marks import record_pass
from xaibench.board.rescore import Rescorer
from xaibench.board.site import build
from xaibench.core.errors import InputError

MARKUP = '</script><script>document.title="x"</script><img src=x> | [a](javascript:1), {{ 1 }}'
FRAIL = GUESS + "\n    def frail(p):\n        return guess(p) if p.dim > 2 else None\n"


@pytest.fixture(scope="module")
def site(pristine, tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    board = shutil.copytree(pristine, root / "leaderboard")
    mine = board / "entries" / "mine"
    linear = submit_quick(EXAMPLE, "linear", board, budgets=[10, 20]).folder
    record_pass(board, Rescorer().check(read_entry(linear)), fresh=20)
    slow = [LeftOut(suite="quick", budget_per_dim=20, reason="Too slow")]
    submit_quick(f"{write(root / 'frail.py', FRAIL)}:frail", "frail", board, left_out=slow)
    submit_quick("empty", "empty", board, suite="soft", budgets=[10])
    copy_entry(mine, "twin", author="=1+1", description=MARKUP, url="https://example.org/a_(b)")
    edit_entry(copy_entry(mine, "old"), lambda e: e["runs"][0].update(revision=0))
    edit_entry(copy_entry(mine, "forged"), lambda e: e["runs"][0]["scores"].update(loss=0))
    assert len(build(board, root).rejections) == 1
    return root


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH: install it to test the leaderboard's page.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, site):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda sent: sent.url.startswith("file:") or faults.append(sent.url))
    page.goto((site / "index.html").as_uri() + "#suite=quick")
    yield page
    page.close()
    assert faults == []


def names(page, group="ranked"):
    return page.locator(f"#{group} .name").all_inner_texts()


def cell(page, name, column):
    return page.locator(f'[data-entry="{name}"] [data-column="{column}"]').inner_text()


def means(page, column):
    return list(
        map(float, page.locator(f'#ranked [data-column="{column}"] .mean').all_inner_texts())
    )


def test_the_table_reads_as_the_summary_does(page):
    results = xb.run([EXAMPLE], suite="quick", budget_per_dim=10, jobs=0, progress=False)
    row = results.summary().loc["linear_surrogate"]
    assert names(page) == ["linear", "mine", "twin", "frail"]
    assert names(page, "baselines") == ["empty", "random"]
    assert cell(page, "linear", "overall") == "{overall:.3f}\n{low:.3f}–{high:.3f}".format_map(row)
    assert cell(page, "linear", 128).startswith(f"{row[128]:.3f}")
    assert cell(page, "linear", "queries") == "10·d"

    page.select_option("#family", "plane")
    plane = results.summary("family").loc["linear_surrogate", "plane"]
    assert cell(page, "linear", "overall").startswith(f"{plane:.3f}")
    page.select_option("#family", "all")
    page.select_option("#order", "2")
    pairs = results.summary("order").loc["linear_surrogate", 2]
    assert cell(page, "linear", "overall").startswith(f"{pairs:.3f}")


def test_marks(page):
    assert [cell(page, name, "status") for name in ("linear", "mine")] == [
        "verified",
        "self-reported",
    ]
    assert (cell(page, "mine", "rank"), cell(page, "twin", "rank")[0]) == ("2 ≈", "2")
    assert cell(page, "frail", "failures") == "12"
    assert cell(page, "frail", 2).startswith("1.000†")
    assert names(page, "unranked") == ["old"]
    assert "outdated" in page.inner_text("#unranked")
    assert "forged" not in page.content()


def test_sorting(page):
    page.click("#sort-2")
    assert means(page, 2) == sorted(means(page, 2))
    page.click("#sort-2")
    assert names(page)[0] == "frail"
    assert page.get_attribute("th:has(#sort-2)", "aria-sort") == "descending"
    page.click("#sort-method")
    assert names(page) == ["frail", "linear", "mine", "twin"]
    page.select_option("#score", "precision")
    page.click("#sort-overall")
    assert means(page, "overall") == sorted(means(page, "overall"), reverse=True)
    assert "higher is better" in page.inner_text("#title")


def test_only_entries_of_one_suite_and_budget_meet(page):
    page.select_option("#budget", "20")
    page.reload()
    assert (names(page), names(page, "unranked")) == (["linear"], ["frail"])
    assert "Too slow" in page.inner_text("#unranked")
    page.select_option("#suite", "soft")
    assert (names(page), names(page, "baselines")) == ([], ["empty"])


def test_charts(page):
    assert page.locator('#by-dim [data-series="linear"] circle').count() == 7
    assert page.locator('#by-budget [data-series="linear"] circle').count() == 2
    page.click("#legend >> text=linear")
    assert page.locator('[data-series="linear"]').count() == 0


def test_text_stays_text_on_the_page_and_in_the_csv(page):
    assert page.title() == "xaibench leaderboard"
    assert MARKUP in cell(page, "twin", "method")
    assert page.get_attribute('[data-entry="twin"] a', "href") == "https://example.org/a_(b)"
    with page.expect_download() as download:
        page.click("#download")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        rows = {row["method"]: row for row in csv.DictReader(file)}
    assert list(rows) == names(page) + names(page, "baselines")
    assert (rows["twin"]["author"], rows["twin"]["description"]) == ("'=1+1", MARKUP)
    assert cell(page, "twin", "overall").startswith(rows["twin"]["overall"])


def test_a_phone_in_dark_mode(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.reload()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    overall = page.locator('[data-entry="linear"] [data-column="overall"]').bounding_box()
    assert overall["x"] + overall["width"] < 360
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(15, 19, 25)"


def test_a_board_with_no_entry(page, tmp_path):
    (tmp_path / "entries").mkdir()
    build(tmp_path, tmp_path)
    page.goto((tmp_path / "index.html").as_uri())
    assert page.inner_text("#facts") == "No entry is ranked here yet."


def test_the_readme(site):
    text = (site / "leaderboard" / "README.md").read_text(encoding="utf-8")
    loss = read_entry(site / "leaderboard" / "entries" / "linear").entry.runs[0].scores.loss
    first = next(line for line in text.splitlines() if "[linear]" in line)
    assert first.startswith("| 1")
    assert f"**{loss:.3f}**" in first
    assert first.endswith("| verified |")
    assert "&lt;script&gt;" in text
    assert r"\| \[a\]" in text
    assert "<script" not in text
    assert "- old, quick at 10·d: outdated" in text
    assert "- frail, quick at 20·d: left out (Too slow)" in text


def test_a_file_of_the_users_is_not_overwritten(board, tmp_path):
    write(board / "README.md", "My notes")
    with pytest.raises(InputError, match="not written by xaibench"):
        build(board, tmp_path / "site")
    assert (board / "README.md").read_text() == "My notes"
