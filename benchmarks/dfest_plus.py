"""dfest-plus beside the other built-in methods on the leaderboard, and its time for a cell.

python -m benchmarks.dfest_plus
"""

import time
import warnings

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

import xaibench as xb
from xaibench.methods.registry import METHODS
from xaibench.spaces.suites import SUITES

OURS, BUDGETS = "dfest-plus", (10, 100, 1000)
# One side of a 95% interval.
LEVEL = 0.025


def scores(suite):
    """A row for each budget and space, and a column for each ranked built-in method."""
    cells = xb.load_leaderboard(suite, BUDGETS).frame
    cells = cells[cells["method"].isin(list(METHODS)) & (cells["kind"] != "reference")]
    index = ["budget_per_dim", "family", "dim", "instance"]
    return cells.pivot_table(SUITES[suite].ranked_by, index, "method")


def worse(ours, theirs, **labels):
    """A one-sided paired t-test of whether ours is worse, for each family and dimension."""
    pairs = pd.DataFrame({"ours": ours, "theirs": theirs}).dropna()
    for (family, dim), cell in pairs.groupby(["family", "dim"]):
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            p = ttest_rel(cell["ours"], cell["theirs"], alternative="greater").pvalue
        # Where every pair is equal, the test has no value.
        yield labels | {"family": family, "dim": dim, **cell.mean(), "p": np.nan_to_num(p, nan=1)}


def report(title, tests):
    tests = pd.DataFrame(tests).sort_values("p", ignore_index=True)
    tests["Holm p"] = (tests["p"] * np.arange(len(tests), 0, -1)).cummax().clip(upper=1)
    alone, corrected = tests["p"] < LEVEL, tests["Holm p"] < LEVEL
    print(f"\n{title}: {alone.sum()} of {len(tests):,} tests, {corrected.sum()} after correction")
    if alone.any():
        print(tests[alone].to_string(index=False, float_format="{:.3g}".format))


def seconds_for_a_cell(family, budget_per_dim):
    method, spaces = xb.get_method(OURS), [xb.make_space(family, 128, n) for n in range(3)]
    method(spaces[0].problem(1280))
    start = time.process_time()
    for space in spaces:
        method(space.problem(128 * budget_per_dim))
    return (time.process_time() - start) / len(spaces)


def main():
    means, rivals, budgets = {}, [], []
    for suite in ("standard", "soft", "trained", "gradient"):
        table = scores(suite)
        for budget in table[OURS].dropna().index.unique("budget_per_dim"):
            at = table.loc[budget].dropna(axis=1, how="all")
            outside = at.drop(columns=[OURS, "dfest"], errors="ignore").mean()
            means[suite, budget] = [at[OURS].mean(), outside.min(), outside.idxmin()]
            for other in at.columns.drop(OURS):
                rivals += worse(at[OURS], at[other], suite=suite, budget=budget, other=other)
            for less in BUDGETS[: BUDGETS.index(budget)]:
                budgets += worse(
                    at[OURS], table.loc[less, OURS], suite=suite, budget=budget, less=less
                )
    columns = [OURS, "best outside", "which"]
    print(pd.DataFrame.from_dict(means, orient="index", columns=columns).round(4))
    report("Another built-in method is ahead", rivals)
    report("More budget is worse", budgets)
    print("\nCPU seconds for a cell at d = 128, with the model's own:")
    for family in SUITES["trained"].families:
        print(family, *(f"{seconds_for_a_cell(family, b):.2f} at {b}·d" for b in BUDGETS), sep="  ")


if __name__ == "__main__":
    main()
