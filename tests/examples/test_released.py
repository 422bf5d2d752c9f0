"""The Python examples in the docs of release 0.1 still run. They are read from git's history."""

import io
import subprocess
import tarfile

import pytest

from tests.examples.pages import python_blocks, run_examples
from tests.test_docs import ROOT

RELEASE = "556c9c0"
NAMES = "explain", "reproduce-table", "rivals", "running", "stability", "task", "your-method"
PAGES = ["README.md", *(f"docs/{name}.md" for name in NAMES)]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.check_output(
        ["git", "archive", RELEASE, "README.md", "docs", "examples"], cwd=ROOT
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    return folder


def test_no_page_is_forgotten(release):
    pages = {
        page.relative_to(release).as_posix()
        for page in release.rglob("*.md")
        if python_blocks(page)
    }
    assert pages == set(PAGES)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_still_run(page, release, tmp_path):
    done = run_examples(release / page, release / "examples", tmp_path)
    assert done.returncode == 0, done.stderr
