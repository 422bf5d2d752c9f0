"""The workflow's own shell steps, run on a pull request between two local repositories."""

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
    fork, base, scratch = board.parent, *map(tmp_path_factory.mktemp, ("base", "scratch"))
    git(fork, "init")
    git(fork, "add", ".")
    git(fork, "commit", "-m", "Base")
    git(base, "clone", fork, ".")

    def run_job():
        git(fork, "add", ".")
        git(fork, "commit", "-m", "Submission")
        output = write(scratch / "output", "")
        environment = os.environ | {
            "HEAD_SHA": git(fork, "rev-parse", "HEAD"),
            "RUNNER_TEMP": str(scratch),
            "GITHUB_OUTPUT": str(output),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        }
        workflow = yaml.safe_load((ROOT / ".github/workflows/leaderboard.yml").read_text())
        for step in workflow["jobs"]["verify"]["steps"]:
            script = step.get("run", "")
            if script and "pip install" not in script and ("if" not in step or output.read_text()):
                options = {"cwd": base, "env": environment, "capture_output": True, "text": True}
                if (done := subprocess.run(["bash", "-ec", script], **options)).returncode:
                    break
        assert git(base, "status", "--porcelain") == ""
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
