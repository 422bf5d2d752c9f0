"""The board's README, and the command that writes it beside the page."""

import pytest

from tests.board.helpers import copy_entry, edit_entry
from tests.board.made_up import built_in, made_up
from tests.runner.helpers import write
from xaibench.board.contents import Contents
from xaibench.board.readme import render_readme
from xaibench.board.site import build
from xaibench.core.errors import InputError
from xaibench.spaces.suites import SUITES

MARKUP = "<script>x</script> | [a](javascript:1)"
TRAINED = "trained", 100


def rows_of(text):
    header, _, *rows = (
        line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| ")
    )
    return {row[1]: dict(zip(header, row, strict=True)) for row in rows}


def test_a_suite_is_ranked_by_its_own_score():
    slow = [{"suite": "trained", "budget_per_dim": 10, "reason": "Too *slow*"}]
    mine = made_up("mine", 0.01, [TRAINED], kind="search", description=MARKUP, left_out=slow)
    old = made_up("old", 0.3, [], outdated=[TRAINED])
    text = render_readme(Contents.of([*built_in([TRAINED], published=True), mine, old]))
    rows, cells = rows_of(text), mine.cells[TRAINED]

    first = rows["[mine](entries/mine)"]
    assert (first["#"], first["# in kind"], first["status"]) == ("1", "1 search", "self-reported")
    assert first["regret (95%)"].startswith(f"**{cells['regret'].mean():.3f}**")
    assert first["ranking loss"] == f"{cells['loss'].mean():.3f}"
    ours = rows["dfest-plus (ours)"]
    assert (ours["#"], ours["# in kind"], ours["status"]) == ("2", "2 search", "verified")
    assert (rows["empty"]["#"], rows["empty"]["# in kind"]) == ("", "reference")

    assert r"&lt;script&gt;x&lt;/script&gt; \| \[a\]" in text
    assert "- **old**, trained at 100·d: outdated." in text
    assert r"- **mine**, trained at 10·d: left out. Too \*slow\*" in text
    assert SUITES["trained"].credit[:40] in text


def test_a_board_is_built_without_its_rejected_entries(board, mine, tmp_path):
    edit_entry(copy_entry(mine, "forged"), lambda entry: entry["runs"][0]["scores"].update(loss=0))
    built = build(board, tmp_path / "site", "https://example.org/owner/name.git/")
    page, readme = (path.read_text(encoding="utf-8") for path in built.written)
    assert ["forged" in str(rejection) for rejection in built.rejections] == [True]
    assert "[mine](entries/mine)" in readme
    assert "forged" not in readme
    assert "pip install git+https://example.org/owner/name\n" in page


@pytest.mark.parametrize(
    "address",
    ["owner/name", "javascript:alert(1)", "https://me:secret@example.org/a", "https://a.org/$(b)"],
)
def test_a_repository_must_be_a_plain_web_address(tmp_path, address):
    with pytest.raises(InputError, match="--repository takes a web address"):
        build(tmp_path, tmp_path, address)


def test_a_file_of_the_users_is_not_overwritten(tmp_path):
    write(tmp_path / "README.md", "My notes")
    with pytest.raises(InputError, match="not written by xaibench"):
        build(tmp_path, tmp_path / "site")
    assert (tmp_path / "README.md").read_text() == "My notes"
