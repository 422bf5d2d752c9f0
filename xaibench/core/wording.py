"""Counts, lists and clusters in words."""

from collections.abc import Iterable, Sequence

import numpy as np

from xaibench.core.arrays import Clusters

# A longer string of signs cannot be read, but "+x3 -x7" can.
LONGEST_STRING = 16
_MOST_LISTED = 4
_MOST_NAMED = 3


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Iterable[str]) -> str:
    *most, last = names
    return f"{', '.join(most)} and {last}" if most else last


def feature_name(feature: int, names: Sequence[str] | None = None) -> str:
    return names[feature] if names else f"x{feature}"


def moved_features(cluster: Clusters, names: Sequence[str] | None = None) -> str:
    """The features that one cluster moves, each after its sign: the first few, and a count."""
    features = np.flatnonzero(cluster)
    shown = features if len(features) <= _MOST_LISTED else features[: _MOST_LISTED - 1]
    text = " ".join(("+" if cluster[at] > 0 else "-") + feature_name(at, names) for at in shown)
    more = len(features) - len(shown)
    return f"{text} and {more} more" if more else text


def difference(cluster: Clusters, wanted: Clusters, names: Sequence[str] | None = None) -> str:
    """How a cluster differs from the wanted one, if it does: such as "lacks +x3, adds -x7".

    Many differences are only counted: "lacks 3, adds 12".
    """
    parts = {
        "lacks": wanted * (cluster == 0),
        "adds": cluster * (wanted == 0),
        "reverses": wanted * (cluster == -wanted),
    }
    few = np.count_nonzero(cluster != wanted) <= _MOST_NAMED
    return ", ".join(
        f"{verb} {moved_features(part, names) if few else np.count_nonzero(part)}"
        for verb, part in parts.items()
        if part.any()
    )
