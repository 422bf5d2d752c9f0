"""Which yes/no columns together encode one category.

At most one column of such a group is on in any row. Exactly one is, unless the encoder dropped a
level. Two rare flags may also never be on together, so a group needs more evidence than that.
"""

import math
import re
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from xaibench.core.arrays import Booleans

_SEPARATOR = re.compile(r"[_=:.\[ -]+")
# How often chance may be mistaken for a group, in a whole table.
_FALSE_GROUPS = 0.05


def find_groups(is_on: Booleans, names: Sequence[Hashable]) -> list[list[int]]:
    """The places of each group's columns. ``is_on`` has a row for each column."""
    columns = _Columns(is_on)
    groups = []
    # The surest evidence goes first, and each kind sees only the columns that are left.
    for candidates in (
        columns.complete_runs(),
        columns.named_alike(names),
        columns.never_together(),
    ):
        for group in candidates:
            groups.append(sorted(group))
            columns.free.difference_update(group)
    return groups


def shared_prefix(names: Sequence[Hashable]) -> str:
    """What all the names start with, up to a separator: ``home`` for home_own and home_rent."""
    shared = set.intersection(*(set(_prefixes(name)) for name in names))
    return max(shared, key=len, default="")


def level_name(name: Hashable, prefix: str) -> str:
    """The rest of a column's name: ``own`` for home_own."""
    return str(name)[len(prefix) + 1 :].lstrip("_ ")


def _prefixes(name: Hashable) -> list[str]:
    text = name if isinstance(name, str) else ""
    return [text[: found.start()] for found in _SEPARATOR.finditer(text) if found.start()]


class _Columns:
    """Each column as the bits of one integer, so that two are compared in one operation."""

    def __init__(self, is_on: Booleans) -> None:
        self._rows = is_on.shape[1]
        self._bits = [int.from_bytes(row.tobytes()) for row in np.packbits(is_on, axis=1)]
        self.free = set(range(len(is_on)))

    def complete_runs(self) -> Iterator[list[int]]:
        """Neighbouring columns of which exactly one is on in every row."""
        for first in range(len(self._bits)):
            covered, place = 0, first
            while self._fits(place, covered):
                covered |= self._bits[place]
                place += 1
            if covered.bit_count() == self._rows:
                yield list(range(first, place))

    def named_alike(self, names: Sequence[Hashable]) -> Iterator[list[int]]:
        """Columns whose names start alike, and that are never on together."""
        families: dict[str, list[int]] = {}
        for place in sorted(self.free):
            for prefix in _prefixes(names[place]):
                families.setdefault(prefix, []).append(place)
        for prefix in sorted(families, key=len):
            covered, family = 0, families[prefix]
            for place in family:
                if not self._fits(place, covered):
                    break
                covered |= self._bits[place]
            else:
                if len(family) > 1:
                    yield family

    def never_together(self) -> Iterator[list[int]]:
        """Columns that are never on together, although independent ones would often be."""
        commonest_first = sorted(self.free, key=lambda place: -self._bits[place].bit_count())
        trials = max(len(commonest_first), 1)
        enough = math.log(trials / _FALSE_GROUPS)
        for first in commonest_first:
            if first not in self.free:
                continue
            group, covered, evidence = [first], self._bits[first], 0.0
            # A column from anywhere must be convincing by itself. Neighbours need only be together.
            for place in commonest_first:
                if self._fits(place, covered):
                    surprise = self._surprise(place, covered)
                    if surprise > enough + math.log(trials):
                        group.append(place)
                        covered, evidence = covered | self._bits[place], evidence + surprise
            for member in group:
                for place in (member - 1, member + 1):
                    if self._fits(place, covered):
                        group.append(place)
                        evidence += self._surprise(place, covered)
                        covered |= self._bits[place]
            # Rare levels that lie elsewhere show themselves by filling the last rows exactly.
            rest = []
            for place in commonest_first:
                if self._fits(place, covered):
                    rest.append(place)
                    covered |= self._bits[place]
            if covered.bit_count() == self._rows:
                yield group + rest
            elif evidence > enough:
                yield group

    def _fits(self, place: int, covered: int) -> bool:
        return place in self.free and not self._bits[place] & covered

    def _surprise(self, place: int, covered: int) -> float:
        """−log of the chance that an independent column would miss all the covered rows."""
        return -self._bits[place].bit_count() * math.log1p(-covered.bit_count() / self._rows)
