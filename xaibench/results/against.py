"""Stored results beside the leaderboard's."""

import itertools

from xaibench.results.published import load_leaderboard, read_published
from xaibench.results.records import Manifest
from xaibench.results.results import Results
from xaibench.spaces.suites import SUITES


def against_leaderboard(results: Results) -> Results:
    """Add the published cells that match, on whichever suites and budgets the results have."""
    entries, boards = read_published(), []
    tracks = {(row["suite"], row["budget_per_dim"]) for row in results.rows()}
    whole = {(SUITES[name].part_of or name, budget) for name, budget in tracks if name in SUITES}
    for suite, budget in sorted(whole):
        if any(budget in entry.runs(suite) for entry in entries):
            boards.append(load_leaderboard(suite, budget))
    if len(boards) < 2:
        # With no board to match, any will do: the table then says that nothing was added.
        return results.against(boards[0] if boards else load_leaderboard("quick"))
    origins = {}
    for name, origin in itertools.chain(*(board.manifest.methods.items() for board in boards)):
        # An entry is verified only if all its runs here are.
        if name not in origins or origin.published != "verified":
            origins[name] = origin
    rows = itertools.chain(*(board.rows() for board in boards))
    return results.against(Results(rows, Manifest(methods=origins)))
