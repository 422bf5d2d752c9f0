"""An explanation as text. Every change is shown, and with its exact value."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from xaibench.foreign.features import Feature
from xaibench.foreign.one_hot import level_name

if TYPE_CHECKING:
    from xaibench.explanation.result import Explanation

_HEADINGS = {
    "whole": "Whole numbers",
    "yes/no": "Yes or no",
    "category": "Categories",
    "one-hot": "One-hot",
}


def describe(found: Explanation) -> str:
    """The answers, and then what was assumed and held fixed."""
    lines = _table(found) if len(found.ranking) else [_no_flip(found)]
    lines += _assumptions(found)
    if found.fixed:
        held = ", ".join(f"{_column(name)} ({reason})" for name, reason in found.fixed.items())
        lines.append(f"Held fixed: {held}.")
    return _printable("\n".join(lines))


def _no_flip(found: Explanation) -> str:
    order = "" if found.max_order is None else " or max_order"
    return (
        f"No flip away from class {found.label} was found in {found.queries:,} queries. Raise "
        f"budget{order}, widen bounds, or freeze fewer columns."
    )


def _table(found: Explanation) -> list[str]:
    assert found.ranking.distances is not None
    before = {name: column.array[0] for name, column in found.x.items()}
    points = {name: column.array for name, column in found.points.items()}
    moved = found.x.columns[np.flatnonzero(found.ranking.clusters.any(axis=0))]
    shown = {name: _old_value(before[name], points[name]) for name in moved}
    rows = [("rank", "distance", "class", "changes")]
    for place, cluster in enumerate(found.ranking.clusters):
        after = {name: points[name][place] for name in found.x.columns[cluster != 0]}
        changes = [
            change
            for feature in found.features
            if not after.keys().isdisjoint(feature.columns)
            for change in _changes(feature, before, shown, after)
        ]
        distance, label = found.ranking.distances[place], found.labels[place]
        rows.append((str(place + 1), f"{distance:.4g}", str(label), "; ".join(changes)))
    widths = [max(len(row[place]) for row in rows) for place in range(3)]
    return [
        f"Nearest flips away from class {found.label}, found in {found.queries:,} queries. "
        "Distances are in standard deviations.",
        *("  ".join([*map(str.rjust, row, widths), row[3]]) for row in rows),
    ]


def _changes(
    feature: Feature, before: dict[Any, Any], shown: dict[Any, str], after: dict[Any, Any]
) -> list[str]:
    changed = [name for name in feature.columns if name in after]
    if feature.kind == "one-hot" and feature.name != "":
        turned = {
            after[name] > before[name]: level_name(name, str(feature.name)) for name in changed
        }
        if len(turned) == len(changed):
            dropped = "(dropped level)"
            return [f"{feature.name} {turned.get(False, dropped)} → {turned.get(True, dropped)}"]
    return [f"{_column(name)} {shown[name]} → {_exact(after[name])}" for name in changed]


def _exact(value: Any) -> str:
    if isinstance(value, float | np.floating):
        return np.format_float_positional(value, trim="-")
    return str(value)


def _old_value(before: Any, afters: Any) -> str:
    """It is only for comparison, so it gets as many decimals as that takes."""
    if not isinstance(before, float | np.floating) or not isinstance(
        afters[0], float | np.floating
    ):
        return str(before)
    decimals = max(
        max(len(_exact(after).partition(".")[2]), 2 - int(np.log10(abs(after - before))))
        for after in afters
        if after != before
    )
    return np.format_float_positional(before, decimals, trim="-")


def _assumptions(found: Explanation) -> list[str]:
    movable = [feature for feature in found.features if feature.columns[0] not in found.fixed]
    lines = []
    for kind, heading in _HEADINGS.items():
        if names := [_feature(feature) for feature in movable if feature.kind == kind]:
            has_cost = kind in ("category", "one-hot")
            cost = f", at a distance of {found.category_cost:g} a change" if has_cost else ""
            lines.append(f"  {heading}{cost}: {', '.join(names)}.")
    return ["Assumed, unless kinds= says otherwise:", *lines] if lines else []


def _feature(feature: Feature) -> str:
    if feature.kind != "one-hot":
        return _column(feature.name)
    columns = ", ".join(map(_column, feature.columns))
    return f"{feature.name} ({columns})".lstrip()


def _column(name: Hashable) -> str:
    return name if isinstance(name, str) else f"column {name}"


def _printable(text: str) -> str:
    """Output that is redirected on Windows has an encoding with no arrow."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    if not "→".encode(encoding, "ignore"):
        text = text.replace("→", "->")
    return text.encode(encoding, "backslashreplace").decode(encoding)
