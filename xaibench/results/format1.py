"""Bring the rows and manifests of format 1, which release 0.1 wrote, up to format 2.

What format 1 did not store is worked out where that can be done with certainty, and is None
otherwise.
"""

import contextlib
import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

from xaibench.core.errors import InputError
from xaibench.core.model import Access
from xaibench.results.kinds import built_in_kind
from xaibench.scoring.scores import FAILED
from xaibench.spaces.registry import FAMILIES, build_space

Fields: TypeAlias = dict[str, Any]

_SUITE_ACCESS: dict[str, Access] = {
    "standard": "labels",
    "quick": "labels",
    "soft": "probabilities",
}
# From this instance up, release 0.1 built other spaces than later releases do.
_FIRST_CHANGED_INSTANCE = 2**32


def upgrade_manifest(manifest: Fields) -> Fields:
    if manifest["format"] != 1:
        return manifest
    if isinstance(settings := manifest.get("settings"), dict):
        settings["access"] = "probabilities" if settings.get("soft") else "labels"
        settings["seeds"] = [settings.get("seed")]
    return manifest | {"format": 2}


class RowUpgrader:
    """Upgrades the rows of one file. It reads their manifest only if one of them is old."""

    def __init__(self, read_manifest: Callable[[], Fields]) -> None:
        self._read_manifest = read_manifest
        # A file is sorted by space, so each is built once.
        self._build = lru_cache(maxsize=1)(build_space)

    @cached_property
    def _manifest(self) -> Fields:
        return self._read_manifest()

    def __call__(self, row: Fields) -> Fields:
        if "access" in row:
            return row
        unknown = dict.fromkeys(["kind", "access", "exact", "first_regret"])
        row = row | unknown | {"max_order": row.get("dim")}
        # A damaged row goes on to validation, which names its fault.
        with contextlib.suppress(KeyError, TypeError):
            self._complete(row)
        return row

    def _complete(self, row: Fields) -> None:
        origin = self._manifest["methods"].get(row["method"], {})
        row["kind"] = built_in_kind("empty" if row["method"] == "empty" else origin.get("spec"))
        if not row["clusters"]:
            row["first_regret"] = FAILED.first_regret
        family, row["access"] = self._built_in_family(row)
        if family is None or row["instance"] >= _FIRST_CHANGED_INSTANCE:
            return
        row["exact"] = True
        if row["clusters"]:
            from xaibench.scoring.score import score  # Slow to import, and seldom needed.

            with contextlib.suppress(InputError):
                space = self._build(family, row["dim"], row["instance"], "labels")
                scores = score(space, row["clusters"])
                # The stored scores confirm that this is the space on which the row was made.
                stored = ("loss", "precision", "regret")
                if all(math.isclose(getattr(scores, s), row[s], abs_tol=1e-6) for s in stored):
                    row["first_regret"] = scores.first_regret

    def _built_in_family(self, row: Fields) -> tuple[str | None, Access | None]:
        """The row's family and what it gave the method, or None for a user's own family."""
        if row["suite"] in _SUITE_ACCESS:
            return row["family"], _SUITE_ACCESS[row["suite"]]
        origin = self._manifest["custom_families"].get(row["family"], {})
        if origin.get("spec") not in FAMILIES:
            return None, None
        soft = origin["source_hash"].endswith(" soft")
        return origin["spec"], "probabilities" if soft else "labels"
