"""A run's rows in little memory: whole but compressed, and as a frame of what summaries need."""

import gzip
import io
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from xaibench.core.wording import counted
from xaibench.results.records import MODEL_SUITE, REFERENCE, Manifest, Row, encode_row, scores_of
from xaibench.scoring.scores import SCORES

# The fields of a row that summaries need as they are.
_COPIED = (
    [(name, object) for name in ("suite", "method", "family", "status")]
    + [(name, np.int64) for name in ("revision", "dim", "budget_per_dim", "queries")]
    + [(name, np.int64) for name in ("order", "max_order")]
    + [(name, np.uint64) for name in ("instance", "seed")]
)
_DERIVED = [("kind", object), ("access", object), ("measured", bool), ("answered", bool)]
_CELL = np.dtype(_COPIED + [(name, np.float64) for name in SCORES] + _DERIVED)


class Failure(NamedTuple):
    """One kind of failure of one method: how many cells had it, and the first of them."""

    cells: int
    first: Row

    def __str__(self) -> str:
        row = self.first
        return (
            f"{row['method']}: {row['status']} in {counted(self.cells, 'cell')}, "
            f"first on {row['family']}, d = {row['dim']}, instance {row['instance']}, "
            f"budget {row['budget']:,}\n{row.get('error', '')}"
        )


class PackedRows:
    """Reads the rows once. Answers and tracebacks are most of a row, and no table needs them.

    Attributes:
        failures: Those of the methods that were run, which leaves out the leaderboard's.
    """

    def __init__(self, rows: Iterable[Row], manifest: Manifest) -> None:
        self._merged = manifest.settings is None
        published = {name for name, origin in manifest.methods.items() if origin.published}
        failures: dict[tuple[str, str], Failure] = {}
        compressed = io.BytesIO()

        def take(row: Row) -> tuple[Any, ...]:
            archive.write(encode_row(row))
            if row["status"] != "ok" and row["method"] not in published:
                kind = row["method"], row.get("error", row["status"]).partition(":")[0]
                cells, first = failures.get(kind, (0, row))
                failures[kind] = Failure(cells + 1, first)
            return _cell(row)

        with gzip.open(compressed, "wb", compresslevel=1) as archive:
            self._records = np.fromiter(map(take, rows), _CELL)
        self._compressed = compressed.getvalue()
        self.failures = list(failures.values())

    def __len__(self) -> int:
        return len(self._records)

    def lines(self) -> Iterator[bytes]:
        """Each row as a line of JSON."""
        with gzip.open(io.BytesIO(self._compressed)) as archive:
            yield from archive

    @cached_property
    def cells(self) -> pd.DataFrame:
        """What summaries need of each row, in the order of the rows."""
        cells = pd.DataFrame(self._records)
        # A cell that failed may not know its method's kind.
        stated = cells[cells["kind"] != ""].groupby("method")["kind"]
        kinds = stated.agg(lambda kinds: kinds.mode()[0]).to_dict() | {REFERENCE: "reference"}
        cells["kind"] = cells["method"].map(kinds).fillna("")
        cells["failed"] = cells["status"] != "ok"
        cells["silent"] = ~cells["failed"] & ~cells["answered"] & (cells["kind"] != "reference")
        # Runs of format 1 that did not record their access may each have had another.
        alone = (cells["suite"] == MODEL_SUITE) | (self._merged & (cells["access"] == "unknown"))
        cells["model"] = cells["family"].where(alone, "")
        return cells


def _cell(row: Row) -> tuple[Any, ...]:
    values = [row.get(name) for name, _ in _COPIED]
    values += [*scores_of(row), row["kind"] or "", row["access"] or "unknown"]
    values += [row["exact"] is False, bool(row["clusters"])]
    return tuple(sys.intern(value) if isinstance(value, str) else value for value in values)
