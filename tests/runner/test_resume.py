"""A stored run is carried on only by the same code, and nothing in its folder is lost."""

import errno
import functools
import json
import sys

import numpy as np
import pytest

import xaibench as xb
from tests.runner.helpers import stored, write
from xaibench.runner import journal
from xaibench.runner.failures import Stopped

TINY = {"families": "plane", "dims": 4, "instances": 3, "progress": False, "jobs": 0}
HELPER = "import xaibench as xb\ndef answer(): return xb.Ranking(['+000'])"


def guess(problem, sign=1):
    return xb.Ranking.from_slopes(problem, sign * problem.rng.normal(size=problem.dim))


def cut(folder, kept=2):
    file = folder / "results.jsonl"
    file.write_text("".join(file.read_text().splitlines(keepends=True)[:kept]))


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def assert_refused(message, methods, out, **options):
    before = contents(out)
    with pytest.raises(xb.InputError, match=message):
        xb.run(methods, out=out, **TINY | {"resume": True} | options)
    assert contents(out) == before


def test_resume_runs_only_what_is_missing(tmp_path):
    def logged(problem):
        with log.open("a") as file:
            file.write(".")
        return guess(problem)

    log, out = tmp_path / "calls", tmp_path / "out"
    xb.run(logged, out=out, **TINY)
    whole = stored(out)
    lines = (out / "results.jsonl").read_text().splitlines(keepends=True)
    (out / "results.jsonl").write_text("".join(lines[:3:-1]) + lines[0][:40])
    assert xb.load_results(out).missing == 4

    log.unlink()
    assert xb.run(logged, out=out, resume=True, **TINY).missing == 0
    assert log.read_text() == ".."
    assert stored(out) == whole
    assert contents(out).keys() == {"results.jsonl", "run.json"}


def test_a_file_as_an_editor_saves_it_is_resumed(tmp_path):
    xb.run(guess, out=tmp_path, **TINY)
    whole, file = stored(tmp_path), tmp_path / "results.jsonl"
    file.write_bytes("\r\n\r\n".join(file.read_text().splitlines()[:3]).encode("utf-8-sig"))
    assert len(xb.run(guess, out=tmp_path, resume=True, **TINY)) == len(whole)
    assert [row["clusters"] for row in xb.load_results(tmp_path).rows()] == [
        row["clusters"] for row in whole
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"resume": False}, "already holds results"),
        ({"seed": [0, 1]}, "seed was 0 and is now 0,1"),
        ({"dims": [4, 8]}, "dims was 4 and is now 4,8"),
        ({"suite": "soft"}, "suite was standard"),
        ({"timeout": 5}, "timeout was 600"),
        ({"methods": "random"}, "methods was"),
        ({"methods": {"mine": functools.partial(guess, sign=2)}}, "code of mine"),
        ({"methods": {"mine": lambda problem: guess(problem)}}, "code of mine"),
    ],
)
def test_a_folder_is_never_reused_for_another_run(tmp_path, change, message):
    methods = {"mine": functools.partial(guess, sign=1)}
    xb.run(methods, out=tmp_path, **TINY)
    assert_refused(message, out=tmp_path, **{"methods": methods} | change)


def test_a_filled_cache_is_no_change_but_a_new_value_is(tmp_path):
    cache, weights = {}, np.ones(4)

    def closure(problem):
        return xb.Ranking.from_slopes(problem, cache.setdefault(problem.dim, 1) * weights)

    xb.run(closure, out=tmp_path, **TINY)
    cut(tmp_path)
    assert cache
    assert xb.run(closure, out=tmp_path, resume=True, **TINY).missing == 0
    weights[0] = -1
    assert_refused("code of closure has changed.*value", closure, tmp_path)


@pytest.mark.parametrize(
    "source",
    [
        "import sys\nsys.path.insert(0, LIB)\nimport far\ndef m(problem): return far.answer()",
        "import importlib, sys\ndef m(problem):\n"
        "    sys.path.append(LIB)\n    return importlib.import_module('far').answer()",
    ],
    ids=["on import", "in a call"],
)
def test_a_helper_in_another_folder_is_watched(tmp_path, source):
    helper, out = write(tmp_path / "lib" / "far.py", HELPER), tmp_path / "out"
    file = write(tmp_path / "lab" / "mine.py", source.replace("LIB", repr(str(helper.parent))))
    xb.run(f"{file}:m", out=out, **TINY | {"jobs": 1})
    helper.write_text(HELPER.replace("+000", "-000"))
    assert_refused(r"lib/far\.py is not as it was", f"{file}:m", out)


def test_an_upgraded_package_is_named(tmp_path, monkeypatch):
    site, out = tmp_path / "site-packages", tmp_path / "out"
    write(site / "their_module.py", HELPER)
    write(site / "theirs-1.dist-info" / "top_level.txt", "their_module")
    metadata = write(site / "theirs-1.dist-info" / "METADATA", "Name: theirs\nVersion: 1.0")
    monkeypatch.syspath_prepend(site)
    monkeypatch.delitem(sys.modules, "their_module", raising=False)

    def mine(problem):
        import their_module

        return their_module.answer()

    xb.run(mine, out=out, **TINY)
    del sys.modules["their_module"]
    metadata.write_text("Name: theirs\nVersion: 2.0")
    assert_refused("theirs was 1.0 and is now 2.0", mine, out)


def test_code_that_changes_between_two_processes_of_a_run_ends_it(tmp_path):
    source = f"""
        import os, pathlib, sys
        sys.path.insert(0, {str(tmp_path / "lib")!r})
        import far
        def m(problem):
            if problem.dim == 16:
                pathlib.Path(far.__file__).write_text({HELPER + " # edited"!r})
                os._exit(1)
            return far.answer()
    """
    write(tmp_path / "lib" / "far.py", HELPER)
    file = write(tmp_path / "lab" / "mine.py", source)
    with pytest.raises(xb.InputError, match=r"code of m has changed since.*far\.py"):
        xb.run(f"{file}:m", out=tmp_path / "out", **TINY | {"dims": [4, 16], "jobs": 1})


def test_a_project_may_be_moved(tmp_path):
    write(tmp_path / "a" / "near.py", HELPER)
    write(tmp_path / "a" / "mine.py", "import near\ndef m(problem): return near.answer()")
    xb.run(f"{tmp_path}/a/mine.py:m", out=tmp_path / "out", **TINY)
    cut(tmp_path / "out")
    (tmp_path / "a").rename(tmp_path / "b")
    assert xb.run(f"{tmp_path}/b/mine.py:m", out=tmp_path / "out", resume=True, **TINY).missing == 0


@pytest.mark.parametrize("other", [{"seed": 1}, {"suite": "quick"}, {}])
def test_a_file_that_also_holds_another_runs_rows_is_left_alone(tmp_path, other):
    xb.run(guess, out=tmp_path / "a", **TINY)
    xb.run(guess, out=tmp_path / "b", **TINY | other)
    with (tmp_path / "a" / "results.jsonl").open("ab") as file:
        file.write((tmp_path / "b" / "results.jsonl").read_bytes())
    assert_refused("also holds rows of another run", guess, tmp_path / "a")


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("name", ["run.json", "results.jsonl"])
@pytest.mark.parametrize("content", ['{"my": "settings"}\n', '{"format": 2}', "notes"])
def test_a_users_own_file_is_never_overwritten(tmp_path, resume, name, content):
    write(tmp_path / name, content)
    assert_refused("choose another folder", guess, tmp_path, resume=resume)


def test_two_runs_cannot_share_a_folder(tmp_path):
    def nested(problem):
        xb.run("random", out=tmp_path, resume=True, **TINY)

    results = xb.run(nested, out=tmp_path, **TINY)
    assert "Another run is writing" in results.failures[0].first["error"]


def test_a_disk_too_full_for_the_last_sort_loses_nothing(tmp_path, monkeypatch, capsys):
    def no_room(self):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(journal.Journal, "sort", no_room)
    for resume in (False, True):
        assert xb.run(guess, out=tmp_path, resume=resume, **TINY).missing == 0
        assert "unsorted" in capsys.readouterr().err


def test_a_full_disk_is_not_held_against_a_method(tmp_path):
    def writes(problem):
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(Stopped, match="No space left"):
        xb.run(writes, out=tmp_path, **TINY)
    assert "writes" not in [row["method"] for row in stored(tmp_path)]


def test_a_partials_arguments_are_stored(tmp_path):
    xb.run({"mine": functools.partial(guess, sign=-1.5)}, out=tmp_path, **TINY)
    origin = json.loads((tmp_path / "run.json").read_text())["methods"]["mine"]
    assert origin["arguments"] == {"sign": "-1.5"}
