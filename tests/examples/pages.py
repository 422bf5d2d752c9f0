"""Run the Python blocks of a page, one after another, as a script."""

import re
import shutil
import subprocess
import sys

from tests.test_docs import read

# A run survives a method that fails, so the examples get a version of xb.run that does not.
# It starts one worker, since other tests have the other cores.
STRICT = """
import xaibench as xb

def strict(*arguments, run=xb.run, **options):
    results = run(*arguments, **{"jobs": 1} | options)
    assert not results.failures, str(results.failures[0])
    return results

xb.run = strict
"""


def python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", read(page), flags=re.DOTALL | re.MULTILINE)


def run_examples(page, examples, folder):
    shutil.copytree(examples, folder / "examples")
    (folder / "page.py").write_text("\n".join([STRICT, *python_blocks(page)]), encoding="utf-8")
    return subprocess.run([sys.executable, "page.py"], cwd=folder, capture_output=True, text=True)
