"""Finished work, kept in SQLite so that a stopped run loses only the piece that it was on."""

import json
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from xaibench.core.errors import InputError

# Raise this when stored values change their form or meaning.
VERSION = 2


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.database = sqlite3.connect(folder / "work.sqlite", isolation_level=None)
            self.database.execute(
                "CREATE TABLE IF NOT EXISTS work (key TEXT PRIMARY KEY, value TEXT, seconds REAL)"
            )
        except (OSError, sqlite3.Error) as error:
            raise InputError(
                f"Cannot keep work in {folder} ({error}): choose another --out."
            ) from None
        if self.get("format version") == 1:
            self._upgrade()
        self.require("format version", VERSION)

    def _upgrade(self) -> None:
        """Format 1 gave BERT no token types, so its work on sentence pairs is done again."""
        for weights in self.folder.glob("weights-*.pt"):  # their names do not tell their task
            weights.unlink()
        self.database.execute(
            "DELETE FROM work WHERE instr(key, ?) OR key = ?", ['"mnli"', '["format version"]']
        )

    def get(self, *key: object) -> Any:
        found = self.database.execute("SELECT value FROM work WHERE key = ?", [json.dumps(key)])
        return next((json.loads(value) for (value,) in found), None)

    def keep(self, key: tuple[object, ...], work: Callable[[], object]) -> Any:
        """The value under this key, worked out and stored if it is not there yet."""
        if self.get(*key) is None:
            start = time.process_time()
            row = [json.dumps(key), json.dumps(work()), time.process_time() - start]
            self.database.execute("INSERT OR IGNORE INTO work VALUES (?, ?, ?)", row)
        return self.get(*key)

    def require(self, what: str, value: object) -> None:
        """Store `value` on first use, and refuse to resume if the folder holds a different one."""
        if self.keep((what,), lambda: value) != value:
            raise InputError(
                f"{self.folder} holds a run with another {what}: choose another --out, or repeat "
                "that run's options to resume it."
            )

    def cpu_seconds(self) -> float:
        return float(self.database.execute("SELECT total(seconds) FROM work").fetchone()[0])

    def close(self) -> None:
        self.database.close()
