"""Whole commands, with and without compiled kernels on disk, beside importing their libraries."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLE = f"{Path(__file__).parents[1] / 'examples' / 'linear_surrogate.py'}:linear_surrogate"
RIVALS = "shap, lime.lime_tabular"
# The arguments, and the libraries that the command cannot do without.
COMMANDS = {
    "help": (["--help"], "typer, rich.console"),
    "check": (["check", EXAMPLE], "numba, sklearn.linear_model"),
    "quick": (["run", "--suite", "quick"], RIVALS),
    "standard": (["run"], RIVALS),
    "trained": (["run", "--suite", "trained"], RIVALS),
    "against": (["run", "random", "--suite", "quick", "--against", "leaderboard"], "numba, pandas"),
    "d=1000": (["run", "dfest-plus", "lime", "--dims", "1000", "--instances", "1"], RIVALS),
    "table": (["reproduce", "table"], "numba, lime.lime_tabular"),
    "breast-cancer": (["reproduce", "breast-cancer"], "numba, lime.lime_tabular, matplotlib"),
}


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    return {name: tmp_path_factory.mktemp("kernels") for name in COMMANDS}


# The cold run fills the cache that the warm one reads.
@pytest.mark.parametrize("how", ["imports", "cold", "warm"])
@pytest.mark.parametrize("name", COMMANDS)
def test_command(benchmark, caches, tmp_path, name, how):
    benchmark.group = f"command {name}"
    arguments, libraries = COMMANDS[name]
    command = ["-c", f"import {libraries}"] if how == "imports" else ["-m", "xaibench", *arguments]
    options = {
        "cwd": tmp_path,
        "env": os.environ | {"NUMBA_CACHE_DIR": str(caches[name])},
        "capture_output": True,
        "check": True,
    }
    benchmark.pedantic(subprocess.run, ([sys.executable, *command],), options)
