import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import xaibench as xb
from tests.board.helpers import (
    ANSWERS,
    EXAMPLE,
    GUESS,
    contents,
    edit_answers,
    submit_quick,
    verdict,
)
from tests.runner.helpers import write
from xaibench.board.folder import read_entry
from xaibench.board.rescore import Rescorer
from xaibench.board.submit import submit
from xaibench.board.update import Update
from xaibench.core.errors import InputError
from xaibench.scoring.scores import SCORES


@pytest.fixture
def guess(tmp_path):
    return f"{write(tmp_path / 'guess.py', GUESS)}:guess"


def finished(spec, out, **options):
    options = {"suite": "quick", "budget_per_dim": 10} | options
    return xb.run([spec], out=out, jobs=0, progress=False, **options)


def test_a_later_submit_adds_a_budget_and_keeps_the_rest(board, mine, guess):
    before = (mine / ANSWERS).read_bytes()
    submit_quick(guess, "mine", board, budgets=[3], about={"author": "A"})
    entry = submit_quick(guess, "mine", board, budgets=[2]).entry
    assert [run.budget_per_dim for run in entry.runs] == [2, 3, 10]
    assert (entry.author, (mine / ANSWERS).read_bytes()) == ("A", before)
    assert verdict(board, "mine").status == "self-reported"
    assert {path.name for path in board.iterdir()} <= {"entries", ".lock"}


def test_nothing_is_replaced_unasked(board, guess, tmp_path):
    submit_quick(guess, "mine", board, budgets=[2], about={"author": "A"})
    before = contents(board)
    with pytest.raises(InputError, match=r"a run of quick at 10·d: add --replace"):
        submit_quick(guess, "mine", board)
    with pytest.raises(InputError, match="another author"):
        submit_quick(guess, "mine", board, budgets=[3], about={"author": "B"})
    write(tmp_path / "guess.py", GUESS + "    # Changed.\n")
    with pytest.raises(InputError, match="other code"):
        submit_quick(guess, "mine", board, budgets=[3])
    assert contents(board) == before

    replaced = submit_quick(guess, "mine", board, replace=True)
    assert [run.budget_per_dim for run in replaced.entry.runs] == [10]
    assert replaced.entry.author == "A"
    assert replaced.dropped == [
        "quick at 2·d: removed, as it was a run of the earlier code",
        "quick at 10·d: the earlier run is replaced",
        "source/guess.py: replaced",
    ]


@pytest.mark.parametrize("stray", ["notes.txt", "answers/old.gz", "source/notes.txt", "entry.json"])
def test_a_stray_or_broken_file_costs_nothing(board, mine, stray):
    stored = read_entry(mine)
    (mine / stray).write_text("My notes")
    before = contents(board)
    for replace in (False, True):
        with pytest.raises(InputError, match=re.escape(str(mine / stray))) as refusal:
            Update(mine, stored.entry.method, stored.source, replace=replace).write([], {}, None)
        assert "--replace" not in str(refusal.value)
    assert contents(board) == before


def test_source_that_was_edited_in_place_can_be_submitted_again(board, mine):
    code = write(mine / "source" / "guess.py", GUESS + "    # Changed.\n")
    submit_quick(f"{code}:guess", "mine", board, replace=True)
    assert verdict(board, "mine").status == "self-reported"


def test_updates_at_once_lose_nothing(board, mine):
    stored, budgets = read_entry(mine), range(11, 19)

    def add_run(budget):
        run = stored.entry.runs[0].model_copy(update={"budget_per_dim": budget})
        update = Update(mine, stored.entry.method, stored.source)
        update.write([run], {run.track: stored.answers["quick", 10]}, Rescorer())

    with ThreadPoolExecutor(len(budgets)) as pool:
        list(pool.map(add_run, budgets))
    assert [run.budget_per_dim for run in read_entry(mine).entry.runs] == [10, *budgets]


@pytest.mark.parametrize(
    "name",
    [
        "",
        "..",
        "../x",
        "a/b",
        "a\\b",
        "/x",
        "<script>",
        "a|b",
        "=1+1",
        "x\n",
        "NUL",
        "dfеst",
        "Mine",
    ],
)
def test_a_bad_name_is_refused_before_anything_is_written(board, name):
    before = contents(board.parent)
    with pytest.raises(InputError, match="name"):
        submit_quick("random", name, board)
    assert contents(board.parent) == before


def test_a_finished_run_gives_the_same_scores(board, mine, guess, tmp_path):
    frame = finished(guess, tmp_path / "run", seed=[0, 1]).frame
    own = frame[(frame["method"] == "guess") & (frame["seed"] == 0)]
    (run,) = submit(None, "again", board=board, from_run=tmp_path / "run").entry.runs
    assert run.scores == read_entry(mine).entry.runs[0].scores
    assert run.scores == pytest.approx(dict(own[list(SCORES)].mean()), abs=1e-6)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"dims": [2, 4]}, "60 of the 84 cells of quick are missing"),
        ({"instances": range(1000, 1002), "dims": 2}, "84 of the 84"),
        ({"suite": "standard", "instances": 1, "dims": 2}, "partial"),
        ({"seed": 7, "dims": 2}, "needs seed 0"),
    ],
)
def test_a_run_that_is_not_the_whole_suite_is_refused(board, tmp_path, options, cause):
    finished("random", tmp_path / "run", **options)
    with pytest.raises(InputError, match=cause):
        submit("random", "new", board=board, from_run=tmp_path / "run")
    assert not (board / "entries" / "new").exists()


def test_a_run_of_other_code_is_refused(board, guess, tmp_path):
    finished(guess, tmp_path / "run")
    write(tmp_path / "guess.py", GUESS + "    # Changed.\n")
    with pytest.raises(InputError, match="as its code now stands"):
        submit(guess, "new", board=board, from_run=tmp_path / "run")


def test_a_dict_of_methods_is_refused(board):
    with pytest.raises(InputError, match="holds 3 methods"):
        submit_quick(EXAMPLE.replace(":linear_surrogate", ":by_spread"), "new", board)


def test_neighbours_and_included_data_travel_with_the_method(board, tmp_path, monkeypatch):
    work = tmp_path / "work"
    write(work / "lab" / "helper.py", GUESS)
    write(work / "unrelated.py", "")
    (work / "weights.bin").write_bytes(b"\0\r\n")
    code = "from lab.helper import guess\nassert open('weights.bin', 'rb').read() == b'\\0\\r\\n'"
    write(work / "lab" / "method.py", code)
    monkeypatch.chdir(work)
    with pytest.raises(InputError, match="weights") as refusal:
        submit_quick("lab.method:guess", "new", board)
    assert "--include" in refusal.value.__notes__[0]
    made = submit_quick("lab.method:guess", "new", board, include=[work / "weights.bin"])
    assert set(read_entry(made.folder).source) == {"lab/method.py", "lab/helper.py", "weights.bin"}


@pytest.mark.parametrize(("reads", "from_a_run"), [("True", False), ("problem.dim == 64", True)])
def test_a_forgotten_include_is_named(board, tmp_path, reads, from_a_run):
    code = f"""{GUESS}
    from pathlib import Path

    def reading(problem):
        if {reads}:
            Path(__file__).with_name("table.txt").read_text()
        return guess(problem)
    """
    spec = f"{write(tmp_path / 'reading.py', code)}:reading"
    data, options = write(tmp_path / "table.txt", "1"), {}
    if from_a_run:
        finished(spec, options.setdefault("from_run", tmp_path / "run"))
    with pytest.raises(InputError, match=r"(?s)table\.txt.*--include"):
        submit_quick(spec, "new", board, **options)
    assert {path.name for path in board.iterdir()} <= {"entries", ".lock"}
    assert not (board / "entries" / "new").exists()
    assert not submit_quick(spec, "new", board, include=[data], **options).failures


def test_a_finished_run_that_the_copy_does_not_repeat_is_refused(board, tmp_path):
    code = f"""{GUESS}
    from pathlib import Path

    def quiet(problem):
        return guess(problem) if Path(__file__).with_name("go").exists() else xb.Ranking([])
    """
    spec = f"{write(tmp_path / 'quiet.py', code)}:quiet"
    write(tmp_path / "go", "")
    finished(spec, tmp_path / "run")
    with pytest.raises(InputError, match=r"do not agree.*--include"):
        submit_quick(spec, "new", board, from_run=tmp_path / "run")


def test_a_helper_must_be_in_the_methods_folder(board, tmp_path):
    code = "import pathlib, sys\nsys.path.append(str(pathlib.Path(__file__).parent / {!r}))\n"
    code += "from far_helper import guess\n"
    for folder in ("lib", "work/lib"):
        write(tmp_path / folder / "far_helper.py", GUESS)
    spec = f"{write(tmp_path / 'work/method.py', code.format('../lib'))}:guess"
    with pytest.raises(InputError, match=r"lib/far_helper\.py, which an entry cannot carry"):
        submit_quick(spec, "new", board)
    write(tmp_path / "work/method.py", code.format("lib"))
    made = submit_quick(spec, "new", board)
    assert set(read_entry(made.folder).source) == {"method.py", "lib/far_helper.py"}


def test_the_kind_is_that_of_the_answers_unless_it_is_given(
    board,
    mine,
):
    assert read_entry(mine).entry.kind == "counterfactual"
    with pytest.raises(InputError, match="'attribution', 'counterfactual' or 'search'"):
        submit_quick("random", "new", board, about={"kind": "magic"})
    submit_quick("random", "new", board, about={"kind": "search"})
    assert submit_quick("random", "new", board, budgets=[2]).entry.kind == "search"


def test_an_installed_method_is_pinned(board, tmp_path, monkeypatch):
    write(tmp_path / "packages" / "shelved.py", GUESS)
    info = tmp_path / "packages" / "shelved_method-1.2.dist-info"
    write(info / "METADATA", "Name: shelved-method\nVersion: 1.2\n")
    write(info / "top_level.txt", "shelved\n")
    monkeypatch.syspath_prepend(tmp_path / "packages")
    made = submit_quick("shelved:guess", "new", board)
    assert made.entry.method.requirement == "shelved-method==1.2"
    write(info / "METADATA", "Name: shelved-method\nVersion: 1.3\n")
    assert "shelved-method==1.2" in verdict(board, "new", rerun=True).detail


def test_failed_cells_count_and_leave_no_traceback(board, tmp_path):
    code = GUESS + "\n    def frail(p):\n        return guess(p) if p.dim > 2 else 1 / 0\n"
    made = submit_quick(f"{write(tmp_path / 'frail.py', code)}:frail", "frail", board)
    assert made.entry.runs[0].failures == made.failures[0].cells == 12
    assert b"frail.py" not in gzip.decompress((made.folder / ANSWERS).read_bytes())
    assert verdict(board, "frail").status == "self-reported"


def test_an_interrupted_submit_carries_on(board, tmp_path, monkeypatch):
    log = tmp_path / "calls"
    code = f"""{GUESS}
    import os

    def stopping(problem):
        if problem.dim == 64 and os.environ.get("STOP"):
            raise KeyboardInterrupt
        with open({str(log)!r}, "a") as file:
            file.write(".")
        return guess(problem)
    """
    spec = f"{write(tmp_path / 'stopping.py', code)}:stopping"
    monkeypatch.setenv("STOP", "1")
    with pytest.raises(KeyboardInterrupt):
        submit_quick(spec, "new", board)
    assert log.read_text()
    assert not (board / "entries" / "new").exists()
    monkeypatch.delenv("STOP")
    submit_quick(spec, "new", board)
    assert len(log.read_text()) == 84


@pytest.mark.parametrize("name", ["ideal-slopes", "new"])
def test_no_user_can_submit_the_reference_that_reads_the_key(board, name):
    with pytest.raises(InputError, match="reads the key"):
        submit_quick("ideal-slopes", name, board)


@pytest.mark.parametrize(("suite", "name"), [("trained", "random"), ("gradient", "empty")])
def test_the_trained_suites_are_ranked_by_regret_and_keep_to_max_order(tmp_path, suite, name):
    made = submit_quick(name, name, tmp_path, suite=suite)
    regret = made.entry.runs[0].scores["regret"]
    assert verdict(tmp_path, name).detail == f"{suite} at 10·d rescored, regret {regret:.3f}"
    four_features = ["++++" + "0" * 124]
    edit_answers(made.folder, lambda answers: answers[-1].update(clusters=four_features))
    assert "moves 4 features" in verdict(tmp_path, name).detail
