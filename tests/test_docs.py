"""The README and the docs: their figures are current, their links work, and they are complete."""

import re
from pathlib import Path

import pytest

import xaibench as xb
from scripts import update_docs

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def read(page):
    return page.read_text(encoding="utf-8")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", read(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", update_docs.PAGES, ids=lambda p: p.name)
def test_repeated_figures_are_the_leaderboards(page):
    assert "<!-- /" in read(page)
    assert update_docs.updated(read(page)) == read(page), "Run scripts/update_docs.py."


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page_and_the_reference_every_name():
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in read(PAGES[0])] == []
    assert [name for name in xb.__all__ if f"xb.{name}" not in read(ROOT / "docs/api.md")] == []


def test_the_worked_example_is_what_the_page_says():
    space = xb.make_space("basins", dim=2, instance=1)
    answer = xb.get_method("lime")(space.problem(budget=200))
    for title, ranking in (("truth", space.truth()), ("answer", answer)):
        assert f"| {title} | `{'` | `'.join(ranking.strings)}` |" in read(ROOT / "docs/task.md")
    assert xb.score(space, answer) == (5 / 16, 1, 0, 0)
