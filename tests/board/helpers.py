"""What the tests of the board and of its commands share."""

import gzip
import json
import shutil
from pathlib import Path

from xaibench.board.folder import read_entry
from xaibench.board.marks import new_mark, update_marks
from xaibench.board.rescore import Rescorer, mean_scores
from xaibench.board.submit import submit
from xaibench.board.verify import verify

ROOT = Path(__file__).resolve().parents[2]
EXAMPLE = f"{ROOT / 'examples' / 'linear_surrogate.py'}:linear_surrogate"
ANSWERS = "answers/quick-10.jsonl.gz"
RERUN = {"rerun": True, "fresh": 10, "jobs": 1}

GUESS = """
    import numpy as np
    import xaibench as xb

    def guess(problem):
        offsets = problem.rng.normal(size=(problem.budget, problem.dim))
        points = problem.source + problem.scale * offsets
        return xb.Ranking.from_points(problem, points[problem.predict(points) != problem.label])
"""


def submit_quick(spec, name, board, **options):
    """Ten rows a dimension on the quick suite, in this process."""
    options = {"suite": "quick", "budgets": [10], "jobs": 0} | options
    return submit(spec, name, board=board, **options)


def verdict(board, name, **options):
    (only,) = verify(board, [name], **options)
    return only


def mark(folder):
    """Mark every run of an entry, as a rerun that it passed would."""
    stored = read_entry(folder)
    marks = dict.fromkeys(stored.digests, new_mark(folder.name, fresh=20))
    update_marks(folder.parents[1], stored, marks)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edit_entry(folder, change):
    fields = json.loads((folder / "entry.json").read_text())
    change(fields)
    (folder / "entry.json").write_text(json.dumps(fields))


def edit_answers(folder, change, *, restate=False):
    """``restate`` also corrects the stated scores, as a careful cheat would."""
    (path,) = (folder / "answers").iterdir()
    answers = [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]
    change(answers)
    content = "\n".join(map(json.dumps, answers)).encode()
    path.write_bytes(gzip.compress(content))
    if restate:
        scores = mean_scores(Rescorer().rescore(("quick", 10), content, path))
        edit_entry(folder, lambda fields: fields["runs"][0].update(scores=scores))


def copy_entry(folder, name, **fields):
    copy = shutil.copytree(folder, folder.with_name(name))
    edit_entry(copy, lambda stored: stored.update(name=name, **fields))
    return copy
