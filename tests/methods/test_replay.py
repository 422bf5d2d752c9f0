"""A built-in method gives the answers of its committed entry, unless its version has risen."""

import gzip
import json
from pathlib import Path

import pytest

import xaibench as xb
from xaibench.methods.registry import METHODS

ENTRIES = Path(__file__).parents[2] / "leaderboard/entries"
SAMPLE = 48
# Another CPU rounds differently, which settles a near-tie the other way in about 1 cell in 70.
MOST_CHANGED = 4


def sampled_cells(name):
    """Cells of every suite and family, at the sizes that are quick to run."""
    cells = []
    for path in sorted((ENTRIES / name / "answers").glob("*.jsonl.gz")):
        suite, budget_per_dim = path.name.removesuffix(".jsonl.gz").split("-")
        for cell in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            budget = int(budget_per_dim) * cell["dim"]
            if cell["dim"] >= 4 and budget * cell["dim"] <= 110_000 and int(budget_per_dim) <= 100:
                cells.append(cell | {"suite": suite, "budget": budget})
    return cells[:: len(cells) // SAMPLE][:SAMPLE]


@pytest.mark.parametrize("name", METHODS)
def test_answers_change_only_with_the_version(name):
    entry = json.loads((ENTRIES / name / "entry.json").read_bytes())
    assert entry["method"]["version"] == METHODS[name].version, "Make its entry again."
    method, changed = xb.get_method(name), []
    for cell in sampled_cells(name):
        key = cell["family"], cell["dim"], cell["instance"]
        problem = xb.make_space(*key, soft=cell["suite"] == "soft").problem(cell["budget"])
        answer = method(problem).strings[: problem.k]
        if (answer, problem.budget - problem.remaining) != (cell["clusters"], cell["queries"]):
            changed.append((cell["suite"], *key))
    assert len(changed) <= MOST_CHANGED, f"Raise the version of {name} in methods/registry.py."
