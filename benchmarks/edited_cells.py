"""How few edited cells does a rerun of the whole suite catch?

A cheat pastes the truth into cells of a published run, chosen at random among those that it would
improve. This prints the fewest edits that are caught in 95 of 100 tries.

python benchmarks/edited_cells.py
"""

import itertools

import numpy as np

from xaibench.board.checked import cells_of
from xaibench.board.repeats import ALLOWANCE_ELSEWHERE, ALLOWANCE_HERE, flattered_score
from xaibench.results.published import load_leaderboard
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES


def fewest_caught(cells, ranked_by, allowance, rng):
    imperfect = np.flatnonzero(cells[ranked_by] > 0)
    for count in range(1, len(imperfect) + 1):
        caught = 0
        for _ in range(100):
            edited, places = cells.copy(), rng.choice(imperfect, count, replace=False)
            for name, score in SCORES.items():
                edited[name][places] = score.most if score.higher_is_better else 0
            caught += flattered_score(edited, cells, ranked_by, allowance) is not None
        if caught >= 95:
            return count
    return "none"


if __name__ == "__main__":
    print(f"{'suite':10}{'method':22}{'same machine':>14}{'another':>9}")
    for name in ("standard", "trained"):
        suite, rng = SUITES[name], np.random.default_rng(0)
        rows = load_leaderboard(name).rows()
        for method, own in itertools.groupby(rows, key=lambda row: row["method"]):
            cells = cells_of(own)
            here, elsewhere = (
                fewest_caught(cells, suite.ranked_by, allowance, rng)
                for allowance in (ALLOWANCE_HERE, ALLOWANCE_ELSEWHERE)
            )
            print(f"{name:10}{method:22}{here:>14}{elsewhere:>9}")
