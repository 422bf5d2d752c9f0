"""The groups of spaces that a table's columns stand for."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from xaibench.core.arrays import Integers
from xaibench.scoring.intervals import Spaces

OVERALL = "overall"
# Higher orders share one group.
HIGHEST_ORDER = 8


class Group(NamedTuple):
    """Some rows of a frame of spaces. ``spaces`` averages values that are cut to those rows."""

    label: int | str
    rows: Integers
    spaces: Spaces


def groups(frame: pd.DataFrame, by: str, *, pooled: bool = False) -> list[Group]:
    """Split a frame of spaces by ``dim``, ``family`` or ``order``.

    Families keep the frame's order. Groups by order are always pooled, as they are no grid.
    """
    keys = frame[by].clip(upper=HIGHEST_ORDER + 1) if by == "order" else frame[by]
    codes, labels = pd.factorize(keys, sort=by != "family")
    found = []
    for code, label in enumerate(labels.tolist()):
        rows = np.flatnonzero(codes == code)
        name = f"{label}+" if by == "order" and label > HIGHEST_ORDER else label
        found.append(Group(name, rows, Spaces(frame.iloc[rows], pooled=pooled or by == "order")))
    return found


def whole(frame: pd.DataFrame, *, pooled: bool = False) -> Group:
    return Group(OVERALL, np.arange(len(frame)), Spaces(frame, pooled=pooled))
