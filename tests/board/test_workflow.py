"""The workflow's own shell steps, run on a pull request in a local repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.board.helpers import ROOT, copy_entry, edit_entry
from tests.runner.helpers import write

yaml = pytest.importorskip("yaml")
pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("git"), reason="The workflow needs Linux and git."
)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=x", "-c", "user.email=x@example.org", *arguments]
    return subprocess.check_output(command, cwd=folder, text=True, stderr=subprocess.STDOUT).strip()


@pytest.fixture
def check(board, tmp_path_factory):
    """Commits what the test has changed since, and runs the job on that as a pull request."""
    clone, scratch = board.parent, tmp_path_factory.mktemp("scratch")
    git(clone, "init", "--initial-branch", "main")
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Base")

    def run_job():
        git(clone, "switch", "--create", "submission")
        git(clone, "add", ".")
        git(clone, "commit", "-m", "Submission")
        git(clone, "switch", "main")
        write(board / "README.md", "The base branch has moved on since.")
        git(clone, "add", ".")
        git(clone, "commit", "-m", "Later")
        git(clone, "merge", "--no-ff", "submission", "-m", "Merge")
        # As actions/checkout leaves it: two commits deep, and unable to fetch more.
        work = scratch / "work"
        git(scratch, "clone", "--depth", "2", clone.as_uri(), work)
        git(work, "remote", "remove", "origin")
        output = write(scratch / "output", "")
        environment = os.environ | {
            "GITHUB_OUTPUT": str(output),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        workflow = yaml.safe_load((ROOT / ".github/workflows/leaderboard.yml").read_text())
        for step in workflow["jobs"]["verify"]["steps"]:
            script = step.get("run", "")
            if script and "pip install" not in script and ("if" not in step or output.read_text()):
                options = {"cwd": work, "env": environment, "capture_output": True, "text": True}
                if (done := subprocess.run(["bash", "-ec", script], **options)).returncode:
                    break
        return done

    return run_job


def test_a_good_submission_passes(check, mine):
    copy_entry(mine, "new")
    done = check()
    assert done.returncode == 0, done.stderr
    assert "new: quick at 10·d rescored" in done.stdout


def test_an_edited_score_fails(check, mine):
    edit_entry(copy_entry(mine, "new"), lambda e: e["runs"][0]["scores"].update(loss=0))
    done = check()
    assert done.returncode == 1
    assert "states loss 0" in done.stdout


@pytest.mark.parametrize(
    "path", ["leaderboard/verified.json", "leaderboard/entries/random/entry.json", "xaibench/a.py"]
)
def test_a_submission_may_touch_only_its_own_folder(check, board, mine, path):
    copy_entry(mine, "new")
    write(board.parent / path, "{}")
    done = check()
    assert done.returncode == 1
    assert done.stdout.endswith(f"not:\n- {path}\n")


def test_other_pull_requests_pass(check, board):
    write(board.parent / "docs" / "page.md", "Text")
    assert check().returncode == 0
