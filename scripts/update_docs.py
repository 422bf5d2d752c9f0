"""Write the leaderboard's figures into the README and the docs, and redraw the plot of them.

    python scripts/update_docs.py

A generated part of a page lies between ``<!-- NAME -->`` and ``<!-- /NAME -->``. A test fails if
one is out of date.
"""

import re
from functools import cache
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import spearmanr

import xaibench as xb
from xaibench.core.kinds import KINDS
from xaibench.methods.registry import METHODS
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

ROOT = Path(__file__).resolve().parents[1]
PAGES = ROOT / "README.md", ROOT / "docs/trained.md"
BUDGETS = 10, 100, 1000
COMPARED_BUDGETS = 10, 100
HEADLINE_SUITES = "standard", "trained", "gradient"


@cache
def means(suite: str, budget: int, score: str) -> pd.Series:
    """Each built-in method's mean. Every dimension has as many cells, so it is the plain one."""
    cells = xb.load_leaderboard(suite, budget).frame
    return cells[cells["method"].isin(METHODS)].groupby("method")[score].mean()


def table(columns: dict[str, pd.Series]) -> str:
    frame = pd.DataFrame(columns)
    # By the middle column, with the rows that are only there to compare with at the end.
    frame = frame.sort_values(list(columns)[1:])
    lines = [["method", "kind", *columns], ["---", "---", *["--:"] * len(columns)]]
    for name in sorted(frame.index, key=lambda name: METHODS[name].kind is None):
        numbers = ["" if pd.isna(value) else f"{value:.3f}" for value in frame.loc[name]]
        lines.append([f"`{name}`", METHODS[name].kind or "reference", *numbers])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def soft_and_trained(budget: int) -> pd.DataFrame:
    regrets = {suite: means(suite, budget, "regret") for suite in ("soft", "trained")}
    both = pd.DataFrame(regrets).dropna()
    return both[[METHODS[name].kind is not None for name in both.index]]


def correlation() -> str:
    parts = [
        f"{spearmanr(both['soft'], both['trained']).statistic:.2f} at {budget}·d"
        for budget in COMPARED_BUDGETS
        for both in [soft_and_trained(budget)]
    ]
    count = len(soft_and_trained(COMPARED_BUDGETS[0]))
    return (
        f"Over these {count} methods, Spearman's rank correlation between regret on `soft` and on "
        f"`trained` is\n{' and '.join(parts)}."
    )


def generated() -> dict[str, str]:
    headline = {}
    for name in HEADLINE_SUITES:
        suite = SUITES[name]
        title = f"`{name}`: {SCORES[suite.ranked_by].title} at {suite.budget_per_dim}·d"
        headline[title] = means(name, suite.budget_per_dim, suite.ranked_by)
    trained = {f"{budget:,}·d": means("trained", budget, "regret") for budget in BUDGETS}
    return {"headline": table(headline), "trained": table(trained), "correlation": correlation()}


def updated(text: str) -> str:
    parts = generated()
    return re.sub(
        r"<!-- (\w+) -->\n.*?<!-- /\1 -->",
        lambda found: f"<!-- {found[1]} -->\n{parts[found[1]]}\n<!-- /{found[1]} -->",
        text,
        flags=re.DOTALL,
    )


def draw(path: Path) -> None:
    figure = Figure(figsize=(9, 4.4), layout="constrained")
    styles = dict(zip(KINDS, [("#0072B2", "o"), ("#D55E00", "s"), ("#009E73", "D")], strict=True))
    for ax, budget in zip(figure.subplots(1, 2), COMPARED_BUDGETS, strict=True):
        both = soft_and_trained(budget)
        for kind, (colour, marker) in styles.items():
            own = both[[METHODS[name].kind == kind for name in both.index]]
            ax.scatter(own["soft"], own["trained"], color=colour, marker=marker, label=kind)
        # Names stand to the right of the points, in their order, each at least a line apart.
        line, height, edge = both["trained"].max() / 20, -1.0, 1.1 * both["soft"].max()
        for name, (soft, trained) in both.sort_values("trained").iterrows():
            height = max(trained, height + line)
            leader = {"arrowstyle": "-", "color": "0.8", "shrinkB": 4, "relpos": (0, 0.5)}
            ax.annotate(name, (soft, trained), (edge, height), va="center", arrowprops=leader)
        ax.set(xlim=(0, 1.45 * edge), ylim=(0, height + line), title=f"{budget}·d queries")
        ax.set(xlabel="regret on soft (generated models)", ylabel="regret on trained")
        ax.spines[["top", "right"]].set_visible(False)
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(updated(page.read_text(encoding="utf-8")), encoding="utf-8")
    draw(ROOT / "docs/images/soft-against-trained.png")
