import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.board.helpers import (
    contents,
    copy_entry,
    edit_answers,
    edit_entry,
    mark,
    submit_quick,
    verdict,
)
from xaibench.board.folder import read_entry, source_version
from xaibench.board.marks import new_mark, read_marks
from xaibench.board.verify import _record
from xaibench.scoring.scores import SCORES


def marked(folder):
    return set(read_marks(folder.parents[1]).of(read_entry(folder)))


def add_run(folder, budget, **options):
    spec = f"{folder / 'source' / 'guess.py'}:guess"
    return submit_quick(spec, folder.name, folder.parents[1], budgets=[budget], **options)


def add_data(folder):
    (folder / "source" / "table.txt").write_text("1")
    source = {path.name: path.read_bytes() for path in (folder / "source").iterdir()}
    edit_entry(folder, lambda e: e["method"].update(version=source_version(source)))


@pytest.fixture
def old(tmp_path):
    """A marked entry that release 0.1 wrote."""
    return shutil.copytree(Path(__file__).parent / "format-1", tmp_path / "old") / "entries/guess"


@pytest.mark.parametrize(
    "change",
    [
        lambda folder: edit_answers(folder, lambda a: a[0].update(queries=1)),
        lambda folder: edit_answers(folder, lambda a: a[0].update(clusters=[]), restate=True),
        lambda folder: edit_entry(folder, lambda e: e["method"].update(spec="guess.py:other")),
        lambda folder: edit_entry(folder, lambda e: e.update(author="Someone else")),
        add_data,
    ],
)
def test_other_answers_code_or_author_lose_the_mark(board, mine, change):
    mark(mine)
    change(mine)
    assert verdict(board, "mine").status == "self-reported"


def test_a_mark_passes_to_no_copy_of_the_entry_or_of_the_run(board, mine):
    mark(mine)
    assert marked(copy_entry(mine, "theirs")) == set()
    (mine / "answers/quick-10.jsonl.gz").rename(mine / "answers/quick-11.jsonl.gz")
    edit_entry(mine, lambda e: e["runs"][0].update(budget_per_dim=11))
    assert marked(mine) == set()


def test_a_run_keeps_its_mark_when_another_is_added(board, mine):
    mark(mine)
    marks = (board / "verified.json").read_bytes()
    assert add_run(mine, 3, about={"description": "New"}).dropped == []
    assert (board / "verified.json").read_bytes() == marks
    _, status, detail = verdict(board, "mine")
    assert (status, detail.count("(verified)")) == ("self-reported", 1)
    assert verdict(board, "mine", budgets=[10]).status == "verified"
    assert add_run(mine, 4, about={"author": "A"}).dropped == ["quick at 10·d: no longer verified"]


def test_marks_given_at_once_are_all_kept(board, mine):
    copies = [read_entry(copy_entry(mine, f"copy{number}")) for number in range(8)]
    with ThreadPoolExecutor(len(copies)) as pool:
        list(pool.map(lambda s: _record(s, s.entry.runs[0], new_mark(s.entry.name, 5)), copies))
    assert all(marked(stored.folder) for stored in copies)


def test_format_1_opens_whole_and_is_not_rewritten(old):
    before, entry = contents(old.parents[1]), read_entry(old).entry
    assert verdict(old.parents[1], "guess").status == "verified"
    assert (entry.method.origin, entry.method.spec, entry.kind) == (
        "source",
        "guess.py:guess",
        None,
    )
    assert entry.runs[0].scores == {"loss": 0.587553, "precision": 0.019345, "regret": 0.953138}
    assert (entry.runs[0].failures, entry.runs[0].packages["xaibench"]) == (0, "0.1.0")
    assert contents(old.parents[1]) == before


def test_format_1_keeps_its_mark_when_a_run_is_added(old):
    before = read_marks(old.parents[1]).of(read_entry(old))["quick", 100]
    entry = add_run(old, 3).entry
    assert (entry.format, marked(old)) == (2, {("quick", 100)})
    assert all(list(run.scores) == list(SCORES) for run in entry.runs)
    after = read_marks(old.parents[1]).of(read_entry(old))["quick", 100]
    assert dict(before).items() <= dict(after).items()


def test_format_1_keeps_its_mark_when_another_entry_gets_one(old, mine):
    mark(shutil.copytree(mine, old.with_name("mine")))
    assert marked(old) == {("quick", 100)}


def test_an_edited_entry_of_format_1_gains_no_mark_by_being_upgraded(old):
    edit_entry(old, lambda e: e.update(author="Someone else"))
    add_run(old, 3)
    assert marked(old) == set()
