"""Entries as release 0.1 wrote them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from xaibench.board.documents import FORMAT, Rejected
from xaibench.board.entry import TrackKey
from xaibench.methods.registry import METHODS


def upgrade_entry(fields: dict[str, Any], path: Path) -> dict[str, Any]:
    """The fields of an ``entry.json`` in format 2. Only a built-in method gains a kind."""
    try:
        method = dict(fields["method"])
        method["origin"] = method.pop("kind")
        built_in = METHODS.get(method["spec"]) if method["origin"] == "built-in" else None
        runs = [{**run, "scores": dict(run["scores"])} for run in fields["runs"]]
        for run in runs:
            run["failures"] = run["scores"].pop("failures")
    except (KeyError, TypeError, ValueError) as error:
        raise Rejected(path, f"is not a whole entry of format 1: {error!r}") from None
    kind = built_in.kind if built_in else None
    return fields | {"format": FORMAT, "kind": kind, "method": method, "runs": runs}


def marked_files(
    fields: dict[str, Any], answers: Mapping[TrackKey, bytes], source: Mapping[str, bytes]
) -> dict[str, bytes]:
    """The contents whose hash a mark of format 1 is recorded under: the whole entry."""
    files = {"entry.json": json.dumps(fields, sort_keys=True).encode()}
    files |= {f"answers/{suite}-{budget}": text for (suite, budget), text in answers.items()}
    return files | {f"source/{name}": content for name, content in source.items()}
