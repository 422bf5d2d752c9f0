"""Clusters in words. A string of 128 signs cannot be read, but "+x3 -x7" can."""

from collections.abc import Sequence

import numpy as np

from xaibench.core.arrays import Clusters

_MOST_LISTED = 4
_MOST_NAMED = 3


def feature_name(feature: int, names: Sequence[str] | None = None) -> str:
    return names[feature] if names else f"x{feature}"


def moves(cluster: Clusters, names: Sequence[str] | None = None) -> str:
    """The features that one cluster moves, each after its sign: the first few, and a count."""
    features = np.flatnonzero(cluster)
    shown = features[: _MOST_LISTED - (len(features) > _MOST_LISTED)]
    listed = [("+" if cluster[at] > 0 else "-") + feature_name(at, names) for at in shown]
    more = len(features) - len(shown)
    return " ".join(listed) + f" and {more} more" * (more > 0)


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
        f"{verb} {moves(part, names) if few else np.count_nonzero(part)}"
        for verb, part in parts.items()
        if part.any()
    )
