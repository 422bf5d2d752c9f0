"""The paper's findings, each as a range in which a measured change has to lie.

A cell is one row of results: one text, explained by one explainer on one seed of one model.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from xaibench.studies.text import presets as p
from xaibench.studies.text.intervals import change_interval

# "No effect" means less than a third of the smallest effect that the paper reports, 6%.
NEGLIGIBLE = 0.02
HIGHER, SAME, NO_GAIN = (0.0, math.inf), (-NEGLIGIBLE, NEGLIGIBLE), (-math.inf, NEGLIGIBLE)
SUPPORTED, CONTRADICTED = "supported", "contradicted"
NO_EFFECT, NOT_TESTED = "no effect", "not tested"
CELL = ["seed", "text", "explainer", "setting"]

Sides = tuple[pd.DataFrame, pd.DataFrame]


@dataclass(frozen=True)
class Claim:
    """A finding: the relative change from `sides[1]` to `sides[0]` lies within `expected`."""

    experiment: str
    paper: str
    comparison: str
    expected: tuple[float, float]
    sides: Sides
    column: str = "stability"


def findings(results: pd.DataFrame, agreement: pd.DataFrame) -> pd.DataFrame:
    defined = results.dropna(subset="stability")
    claims = [
        *_settings(_only(defined, experiment="settings")),
        *_size(_only(defined, experiment="size")),
        _perplexity(_only(defined, experiment="perplexity")),
        *_sparsity(_only(defined, experiment="sparsity")),
        _agreement(_only(agreement, k=3)),
    ]
    return pd.DataFrame([_judge(claim) for claim in claims])


def verdict(low: float, high: float, expected: tuple[float, float]) -> tuple[str, str]:
    """A verdict on an interval, and the reason if it is "not tested"."""
    if math.isnan(low):
        return NOT_TESTED, "too little data"
    # This comes first, since with enough texts even a trifling change lies to one side of zero.
    if expected == HIGHER and SAME[0] < low and high < SAME[1]:
        return NO_EFFECT, ""
    if expected[0] < low and high < expected[1]:
        return SUPPORTED, ""
    if high <= expected[0] or expected[1] <= low:
        return CONTRADICTED, ""
    return NOT_TESTED, "undecided"


def perplexity_quartiles(cells: pd.DataFrame) -> Sides:
    """The cells of the top and of the bottom quartile of texts."""
    low, high = cells.groupby("text")["perplexity"].first().quantile([0.25, 0.75])
    return cells[cells["perplexity"] >= high], cells[cells["perplexity"] <= low]


def _judge(claim: Claim) -> dict[str, object]:
    row = {"experiment": claim.experiment, "paper": claim.paper, "comparison": claim.comparison}
    side, base = claim.sides
    if side.empty or base.empty:
        means = dict.fromkeys(["value", "chance", "base", "base_chance"], math.nan)
        change = low = high = math.nan
        judged = NOT_TESTED, "no results"
    else:
        means = {"value": _mean(side, claim.column), "chance": _mean(side, "chance")}
        means |= {"base": _mean(base, claim.column), "base_chance": _mean(base, "chance")}
        change, low, high = change_interval(side, base, claim.column)
        judged = verdict(low, high, claim.expected)
    counts = {f"{unit}s": len({*side[unit], *base[unit]}) for unit in ("seed", "text")}
    interval = {"change": change, "low": low, "high": high}
    return {**row, **means, **interval, **counts, "verdict": judged[0], "reason": judged[1]}


def _mean(cells: pd.DataFrame, column: str) -> float:
    return float(cells.groupby(["seed", "text"])[column].mean().mean())


def _only(cells: pd.DataFrame, **values: object) -> pd.DataFrame:
    for column, value in values.items():
        cells = cells[cells[column] == value]
    return cells


def _matched(side: pd.DataFrame, base: pd.DataFrame, keys: list[str] = CELL) -> Sides:
    """Keep what both sides have, so that they differ only in what is being compared."""
    shared = side[keys].drop_duplicates().merge(base[keys].drop_duplicates())
    return side.merge(shared), base.merge(shared)


def _settings(cells: pd.DataFrame) -> Iterator[Claim]:
    def claim(paper: str, own: pd.DataFrame, unit: str, expected: tuple[float, float]) -> Claim:
        most, least = own["setting"].max(), own["setting"].min()
        sides = _matched(_only(own, setting=most), _only(own, setting=least), ["model", *CELL[:2]])
        comparison = f"{most:,} against {least:,} {unit}" if len(own) else unit
        return Claim("settings", paper, comparison, expected, sides)

    # "Up to" speaks of the model that gains most, which an average over models would hide.
    lime = _only(cells, explainer=p.LIME)
    for kind in list(lime["kind"].unique()) or [p.TWO_LAYER]:
        paper = f"LIME gains up to 8% with more samples ({kind})"
        yield claim(paper, _only(lime, kind=kind), "samples", HIGHER)
    gradients = _only(cells, explainer=p.GRADIENTS)
    yield claim("Steps hardly matter to Integrated Gradients", gradients, "steps", SAME)


def _size(cells: pd.DataFrame) -> Iterator[Claim]:
    for kind in (p.TWO_LAYER, p.LSTM):
        own = _only(cells, kind=kind)
        most, least = own["parameters"].max(), own["parameters"].min()
        sides = _matched(
            _only(own[own["parameters"] > least], parameters=most), _only(own, parameters=least)
        )
        yield Claim(
            "size", f"Size does not matter ({kind})", "largest against smallest", SAME, sides
        )
    for first, second in (
        (p.TWO_LAYER, p.LSTM),
        (p.LSTM, p.TINY_BERT),
        (p.LSTM, p.DISTILBERT),
        (p.DISTILBERT, p.TINY_BERT),
    ):
        sides = _matched(_only(cells, kind=first), _only(cells, kind=second))
        paper = f"{first} is more stable than {second}"
        yield Claim("size", paper, _explainers(sides[0]), HIGHER, sides)


def _perplexity(cells: pd.DataFrame) -> Claim:
    sides = perplexity_quartiles(cells)
    return Claim(
        "perplexity", "Perplexity has no effect", "top against bottom quartile", SAME, sides
    )


def _sparsity(cells: pd.DataFrame) -> Iterator[Claim]:
    def claim(paper: str, own: pd.DataFrame, sparsity: str, expected: tuple[float, float]) -> Claim:
        sides = _matched(
            _only(own, sparsity=sparsity), _only(own, sparsity=p.DENSE), ["kind", *CELL]
        )
        comparison = f"against dense {' and '.join(sides[0]['kind'].unique())}".strip()
        return Claim("sparsity", paper, comparison, expected, sides)

    for task in (p.MAIN_TASK, *p.OTHER_TASKS):
        yield claim(
            f"Sparsemax does not help ({task})", _only(cells, task=task), p.SPARSEMAX, NO_GAIN
        )
    for task in dict.fromkeys([p.MAIN_TASK, *_only(cells, sparsity=p.PRETRAINED_SPARSE)["task"]]):
        own = _only(cells, task=task)
        gradients = own["explainer"] == p.GRADIENTS
        size = "6% on " if task == p.MAIN_TASK else ""
        paper = f"Pretrained sparsity helps Integrated Gradients ({size}{task})"
        yield claim(paper, own[gradients], p.PRETRAINED_SPARSE, HIGHER)
        paper = f"Pretrained sparsity does not help LIME or Shapley ({task})"
        yield claim(paper, own[~gradients], p.PRETRAINED_SPARSE, NO_GAIN)


def _agreement(cells: pd.DataFrame) -> Claim:
    top, bottom = cells["bin"].max(), cells["bin"].min()
    ends = _only(cells[cells["bin"] > bottom], bin=top), _only(cells, bin=bottom)
    comparison = f"top 3 words, bin {top} against bin {bottom}" if top > bottom else "top 3 words"
    paper = "The most stable bins agree up to 11% more"
    return Claim("agreement", paper, comparison, HIGHER, _matched(*ends, CELL[:2]), "agreement")


def _explainers(cells: pd.DataFrame) -> str:
    names = cells["explainer"].unique()
    return f"{names[0]} only" if len(names) == 1 else "all explainers"
