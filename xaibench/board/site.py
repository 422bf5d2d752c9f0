"""Build the site, one file that needs no server or network, and the board's README."""

import base64
import hashlib
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from xaibench.board.documents import Rejected
from xaibench.board.folder import entry_folders
from xaibench.board.marks import Mark, read_marks
from xaibench.board.readme import GENERATED, render_readme
from xaibench.board.rescore import Checked, Rescorer
from xaibench.board.standings import ORDERS, standings
from xaibench.core.errors import InputError
from xaibench.results.escape import escape_csv
from xaibench.results.records import write_whole
from xaibench.spaces.suites import SUITES

_SCRIPTS = "dom.js", "standings.js", "table.js", "chart.js", "main.js"


class Built(NamedTuple):
    written: list[Path]
    rejections: list[Rejected]


def build(board: Path, out: Path) -> Built:
    """List the entries that pass rescoring, by their recomputed scores."""
    folders, marks, rescorer = entry_folders(board), read_marks(board), Rescorer()
    page, readme = out / "index.html", board / "README.md"
    for path in (page, readme):
        if path.is_file() and GENERATED.encode() not in path.read_bytes():
            raise InputError(
                f"{path} was not written by xaibench: move it, or choose another folder."
            )
    results = [result for _, result in rescorer.check_all(folders)]
    entries = [result for result in results if isinstance(result, Checked)]
    data = {
        "suites": {
            name: {
                "summary": suite.summary,
                "revision": suite.revision,
                "headline": suite.budget_per_dim,
                "families": suite.families,
                "dims": suite.dims,
            }
            for name, suite in SUITES.items()
        },
        "orders": ORDERS,
        "entries": [_describe(checked, marks.get(checked.digest)) for checked in entries],
        "tracks": standings(entries, rescorer),
    }
    for path, text in ((page, _render_page(data)), (readme, render_readme(data))):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, [text.encode()])
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return Built([page, readme], [result for result in results if isinstance(result, Rejected)])


def _describe(checked: Checked, mark: Mark | None) -> dict[str, Any]:
    entry = checked.entry
    texts = {"name": entry.name, "author": entry.author, "description": entry.description}
    return texts | {
        "url": entry.url,
        "csv": [escape_csv(text) for text in texts.values()],
        "version": entry.method.version,
        "builtIn": entry.built_in,
        "baseline": entry.baseline,
        "verified": mark.date if mark else None,
        "outdated": [run.model_dump(exclude={"packages"}) for run in checked.outdated],
        "leftOut": [note.model_dump() for note in entry.left_out],
    }


def _render_page(data: dict[str, Any]) -> str:
    def read(name: str) -> str:
        return (files(__package__) / "page" / name).read_text(encoding="utf-8")

    script = "\n".join(map(read, _SCRIPTS))
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(read("index.html")).render(
        data=data,
        generated=GENERATED,
        version=version("xaibench"),
        style=read("style.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
