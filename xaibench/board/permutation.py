"""Does a method do better on a suite's public spaces than on fresh ones?

A *stratum* is one family at one dimension. For an honest method, a stratum's public and fresh
instances are draws from one distribution, so every way to split their cells into two such sets is
as likely as the real one. Each test gives every cell a whole number, its *merit*, and sums those
of the public cells. Its p-value is the share of all splits whose sum is at least as high, counted
exactly. So nothing is assumed about the scores, which are far from normal.
"""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.stats import rankdata

from xaibench.board.checked import Cells
from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.scoring.scores import SCORES

Stratum: TypeAlias = tuple[str, int]
Sample: TypeAlias = Mapping[Stratum, Cells]

# A score is cut into this many steps per unit, to make a whole number of it.
_STEPS = 50


class Evidence(NamedTuple):
    """The strongest sign of an advantage. ``p`` allows for every test that was tried."""

    p: float
    measure: str
    where: str
    strata: list[Stratum]


def public_advantage(public: Sample, fresh: Sample, ranked_by: str) -> Evidence:
    """Test the whole suite, and each part of it, since a cheat may memorise only some."""
    merits = {s: _merits(np.concatenate([public[s], fresh[s]]), ranked_by) for s in public}
    measures, parts = list(next(iter(merits.values()))), list(_parts(list(public)))
    found = []
    for measure in measures:
        sums = {s: int(merits[s][measure][: len(public[s])].sum()) for s in public}
        chances = {s: subset_sums(merits[s][measure], len(public[s])) for s in public}
        for where, strata, share in parts:
            total = reduce(np.convolve, (chances[stratum] for stratum in strata))
            tail = float(total[sum(sums[stratum] for stratum in strata) :].sum())
            found.append(Evidence(min(1.0, tail * len(measures) / share), measure, where, strata))
    return min(found, key=lambda evidence: evidence.p)


def goodness(cells: Cells, score: str) -> Floats:
    """A score with the sign that makes higher better."""
    # Rounded, so that the last digits of another machine's arithmetic break no tie.
    values: Floats = cells[score].round(9)
    return values if SCORES[score].higher_is_better else -values


def _merits(cells: Cells, ranked_by: str) -> dict[str, Integers]:
    """Each test's merits, from 0 up. They are not told which cells are public."""
    merits = {f"rank by {SCORES[name].title}": rankdata(goodness(cells, name)) for name in SCORES}
    merits[SCORES[ranked_by].title] = _STEPS * goodness(cells, ranked_by)
    merits["exact answers"] = _where_rare(cells["loss"] == 0)
    merits["mostly right answers"] = _where_rare(cells["precision"] >= 0.5)
    return {name: np.rint(merit - merit.min()).astype(np.int64) for name, merit in merits.items()}


def _where_rare(hits: Booleans) -> Floats:
    """Count hits only in strata where they are rare. Elsewhere they would drown a few cheats."""
    return hits.astype(float) if hits.mean() <= 1 / 4 else np.zeros(len(hits))


def subset_sums(values: Integers, size: int) -> Floats:
    """The chance of each sum, 0 and up, of ``size`` of the values drawn without replacement."""
    most = int(np.sort(values)[-size:].sum())
    ways = np.zeros((size + 1, most + 1))
    ways[0, 0] = 1
    for value in values:
        ways[1:, value:] += ways[:-1, : most + 1 - value].copy()
    chances: Floats = ways[size] / ways[size].sum()
    return chances


def _parts(strata: list[Stratum]) -> Iterator[tuple[str, list[Stratum], float]]:
    """Groups of strata, each with its share of the false alarms. The shares add up to 1."""
    families, dims = (list(dict.fromkeys(axis)) for axis in zip(*strata, strict=True))
    groupings = [
        {"the whole suite": strata},
        {family: [s for s in strata if s[0] == family] for family in families},
        {f"d = {dim}": [s for s in strata if s[1] == dim] for dim in dims},
        {f"{family} at d = {dim}": [(family, dim)] for family, dim in strata},
    ]
    for grouping in groupings:
        for where, members in grouping.items():
            yield where, members, 1 / (len(groupings) * len(grouping))
