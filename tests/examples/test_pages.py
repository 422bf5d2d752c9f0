"""The examples of the README and the docs run."""

import subprocess
import sys

import pytest

from tests.examples.pages import STRICT, python_blocks, run_examples
from tests.test_docs import PAGES, ROOT


@pytest.mark.parametrize("page", [p for p in PAGES if python_blocks(p)], ids=lambda p: p.name)
def test_the_examples_run(page, tmp_path):
    done = run_examples(page, ROOT / "examples", tmp_path)
    assert done.returncode == 0, done.stderr


def test_an_example_whose_cells_fail_is_caught():
    code = STRICT + "xb.run({'broken': lambda problem: 1 / 0}, dims=2, instances=1, jobs=0)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ZeroDivisionError" in done.stderr
    assert done.returncode == 1
