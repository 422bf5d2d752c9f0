"""Does a method do better on a suite's public spaces than on fresh ones?

For an honest method, the public and the fresh instances of one family and dimension are draws from
one distribution, so any split of their scores into the two sets is as likely as the real one. Each
test sums a whole-number merit over the public cells, and counts exactly the splits that reach that
sum. Nothing is assumed of the scores, which are far from normal.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.stats import rankdata

from xaibench.core.arrays import Booleans, Floats, Integers
from xaibench.core.limits import DEFAULT_K

Stratum: TypeAlias = tuple[str, int]
# For each family and dimension, a row of loss, precision and regret for each instance.
Sample: TypeAlias = Mapping[Stratum, Floats]


class Evidence(NamedTuple):
    """The strongest sign of an advantage. ``p`` allows for every test that was tried."""

    p: float
    measure: str
    where: str
    strata: list[Stratum]


def _where_rare(hits: Booleans) -> Floats:
    """Hits where they are common are mostly noise, which would drown a few memorised cells."""
    return hits.astype(float) if hits.mean() <= 1 / 4 else np.zeros(len(hits))


# Each sees both sets pooled, and so cannot favour the real split.
_MERITS: dict[str, Callable[[Floats, Floats, Floats], Floats]] = {
    "loss": lambda loss, precision, regret: -50 * loss,
    "rank by loss": lambda loss, precision, regret: rankdata(-loss),
    "rank by regret": lambda loss, precision, regret: rankdata(-regret),
    "precision": lambda loss, precision, regret: DEFAULT_K * precision,
    "exact answers": lambda loss, precision, regret: _where_rare(loss == 0),
    "mostly right answers": lambda loss, precision, regret: _where_rare(precision >= 0.5),
}


def public_advantage(public: Sample, fresh: Sample) -> Evidence:
    """Test the whole suite, and each part of it, since a cheat may memorise only some."""
    parts = list(_parts(list(public)))
    found = []
    for measure, merit in _MERITS.items():
        sums, chances = {}, {}
        for stratum, scores in public.items():
            merits = np.rint(merit(*np.vstack([scores, fresh[stratum]]).T)).astype(np.int64)
            merits -= merits.min()
            sums[stratum] = int(merits[: len(scores)].sum())
            chances[stratum] = subset_sums(merits, len(scores))
        for where, strata, share in parts:
            total = reduce(np.convolve, (chances[stratum] for stratum in strata))
            tail = float(total[sum(sums[stratum] for stratum in strata) :].sum())
            found.append(Evidence(min(1.0, tail * len(_MERITS) / share), measure, where, strata))
    return min(found, key=lambda evidence: evidence.p)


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
    kinds = [
        {"the whole suite": strata},
        {family: [s for s in strata if s[0] == family] for family in families},
        {f"d = {dim}": [s for s in strata if s[1] == dim] for dim in dims},
        {f"{family} at d = {dim}": [(family, dim)] for family, dim in strata},
    ]
    for kind in kinds:
        for where, members in kind.items():
            yield where, members, 1 / (len(kinds) * len(kind))
