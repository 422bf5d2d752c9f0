import subprocess
import sys

import pytest

import xaibench as xb
from tests.runner.helpers import write
from xaibench.runner.plugins import load_methods

TINY = {"families": "funnel", "dims": 2, "instances": 1}
METHOD = """
    import xaibench as xb
    def method(problem):
        from helpers.signs import ANSWER
        return xb.Ranking(ANSWER)
"""


def folder_answering(folder, cluster):
    write(folder / "helpers" / "signs.py", "from .deeper import ANSWER")
    write(folder / "helpers" / "deeper.py", f"ANSWER = [{cluster!r}]")
    return f"{write(folder / 'mine.py', METHOD)}:method"


@pytest.mark.parametrize("jobs", [0, 1])
def test_each_file_gets_its_own_neighbours(tmp_path, jobs):
    methods = {name: folder_answering(tmp_path / name, name) for name in ("+0", "0-")}
    frame = xb.run(methods, jobs=jobs, **TINY).frame
    assert list(frame["clusters"]) == [["+0"], ["0-"], []]
    assert not {"mine", "helpers"} & sys.modules.keys()


def test_the_hash_follows_the_code_and_its_neighbours_but_not_the_folder(tmp_path):
    def hashed(folder, cluster):
        return load_methods(folder_answering(tmp_path / folder, cluster))[0].origin.source_hash

    assert hashed("a", "+0") == hashed("b", "+0") != hashed("a", "0+")


def test_editing_a_file_does_not_change_a_run_that_has_begun(tmp_path):
    source = """
        import pathlib, xaibench as xb
        HERE = pathlib.Path(__file__).parent
        def edits(problem):
            (HERE / "signs.py").write_text("FIRST = '--'")
            return xb.Ranking([])
        def reads(problem):
            from signs import FIRST
            return xb.Ranking([FIRST, (HERE / "data.txt").read_text()])
    """
    write(tmp_path / "signs.py", "FIRST = '+0'")
    write(tmp_path / "data.txt", "0+")
    file = write(tmp_path / "mine.py", source)
    frame = xb.run([f"{file}:edits", f"{file}:reads"], jobs=1, **TINY).frame
    assert frame["clusters"][1] == ["+0", "0+"]


def test_modules_and_dicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "lab" / "all.py", "from .one import f\nboth = {'x': f, 'y': 'random'}")
    write(tmp_path / "lab" / "one.py", "import xaibench as xb\nf = lambda _: xb.Ranking(['++'])")
    results = xb.run(["lab.all:both", "xaibench.methods.random:random"], jobs=1, **TINY)
    answers = dict(zip(results.frame["method"], results.frame["clusters"], strict=True))
    assert answers["x"] == ["++"]
    assert answers["y"] == answers["random"] != []


def test_a_file_named_like_a_library_still_imports_that_library(tmp_path):
    file = write(tmp_path / "numpy.py", "import numpy\ndef f(): return numpy.pi")
    assert load_methods(f"{file}:f")[0].load()() == pytest.approx(3.14159)


def test_a_file_saved_by_a_windows_editor(tmp_path):
    (tmp_path / "é x.py").write_bytes("def f():\r\n    return 'é'\r\n".encode("utf-8-sig"))
    assert load_methods(f"{tmp_path / 'é x.py'}:f")[0].load()() == "é"


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("", "gone.py:f", "gone.py. There is no such file"),
        ("", "gone:f", "No module named 'gone'"),
        ("def g(p): ...", "m.py:f", "m.py has no 'f'. It defines g"),
        ("def g(p): ...", "m.py", "as m.py:NAME. It defines g"),
        ("f = 3", "m.py:f", "must be a function or a dict"),
        ("def f(:", "m.py:f", r"SyntaxError.*m.py, line 1"),
        ("x = 1\n1 / 0", "m.py:f", r"(?s)ZeroDivisionError.*m.py\", line 2"),
        ("from . import x", "m.py:f", "relative imports.*package.module:name"),
        ("class F: ...", "m.py:F", r"F is a class.*F\(\)"),
        ("import os\nos._exit(4)", "m.py:f", "status 4"),
        ("raise SystemExit", "m.py:f", "SystemExit"),
        ("import xaibench\nxaibench.run('m.py:f')", "m.py:f", "__main__"),
    ],
)
def test_a_method_that_cannot_load_says_why(tmp_path, monkeypatch, source, spec, message):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "m.py", source)
    with pytest.raises(xb.InputError, match=message):
        load_methods(spec)


def test_a_live_function_has_one_hash_in_every_process_until_it_changes():
    script = """if True:
        import functools, numba, numpy as np
        from xaibench.runner.callables import hash_callable
        NAMES, WEIGHTS = {"a", "b", "c"}, np.ones(3)
        class Helper:
            def known(self, name): return name in NAMES or name in {"x", "y", "z"}
        @functools.cache
        def steps(n): return n and steps(n - 1) + 10
        @numba.njit
        def quick(x): return x * 2
        def mine(problem): return Helper().known("a"), WEIGHTS, steps(3), quick(1)
        print(hash_callable(mine))
    """
    edits = [("NAMES,", "\n\n        NAMES,"), ("+ 10", "+ 11"), ("np.ones", "np.zeros")]
    first, moved, recoded, revalued = (
        subprocess.check_output([sys.executable, "-c", text], text=True).split("+")
        for text in [script, *(script.replace(*edit) for edit in edits)]
    )
    assert first == moved
    assert first[0] != recoded[0]
    assert (first[0] == revalued[0], first[1] == revalued[1]) == (True, False)
