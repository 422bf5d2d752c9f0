"""Build the site, one file that needs no server or network, and the board's README."""

import base64
import gzip
import hashlib
import json
import re
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2

from xaibench.board.contents import FAILED, OURS, STATUSES, Contents
from xaibench.board.documents import Rejected
from xaibench.board.listing import listed
from xaibench.board.picture import draw_picture
from xaibench.board.readme import GENERATED, render_readme
from xaibench.core.errors import InputError
from xaibench.core.kinds import KINDS
from xaibench.core.limits import DEFAULT_K
from xaibench.results.records import write_whole
from xaibench.scoring.scores import SCORES
from xaibench.spaces.registry import FAMILIES
from xaibench.spaces.suites import SUITES
from xaibench.spaces.trained import MAX_ORDER

# They are joined in this order into one module, so each sees what those before it declare.
_SCRIPTS = "dom", "data", "view", "table", "csv", "chart", "lines", "main"
# Narrow, because the address goes into a shell command and must not carry a password.
_REPOSITORY = r"https?://[\w.-]+(:\d+)?(/[\w.~%+-]+)+"


class Built(NamedTuple):
    written: list[Path]
    rejections: list[Rejected]


def build(board: Path, out: Path, repository: str | None = None) -> Built:
    """List the entries that pass rescoring, by their recomputed scores.

    Args:
        board: The board's folder, into which README.md is written.
        out: The folder for index.html.
        repository: The repository's web address, for links and the install command.
    """
    repository = _web_address(repository) if repository else None
    page, readme = out / "index.html", board / "README.md"
    for path in (page, readme):
        if path.is_file() and GENERATED.encode() not in path.read_bytes():
            raise InputError(
                f"{path} was not written by xaibench: move it, or choose another folder."
            )
    entries, rejections = listed(board)
    contents = Contents.of(entries)
    for path, text in (page, render_page(contents, repository)), (readme, render_readme(contents)):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, [text.encode()])
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}.") from None
    return Built([page, readme], rejections)


def render_page(contents: Contents, repository: str | None = None) -> str:
    def read(name: str) -> str:
        return (files(__package__) / "page" / name).read_text(encoding="utf-8")

    script = "\n".join(read(f"{name}.js") for name in _SCRIPTS)
    data = json.dumps(contents.for_script(repository), separators=(",", ":"), ensure_ascii=False)
    dims = [dim for suite in SUITES.values() for dim in suite.dims]
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    return environment.from_string(read("index.html")).render(
        generated=GENERATED,
        version=version("xaibench"),
        repository=repository,
        picture=draw_picture(),
        contents=contents,
        suites=SUITES,
        families={name: FAMILIES[name] for suite in SUITES.values() for name in suite.families},
        credits=dict.fromkeys(suite.credit for suite in SUITES.values() if suite.credit),
        scores=SCORES,
        kinds=KINDS,
        statuses=STATUSES,
        ours=OURS,
        failed=FAILED,
        places=DEFAULT_K,
        trained_order=MAX_ORDER,
        dims=dims,
        style=read("style.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        packed=_base64(gzip.compress(data.encode(), compresslevel=6, mtime=0)),
    )


def _web_address(repository: str) -> str:
    address = repository.strip().rstrip("/").removesuffix(".git")
    if not re.fullmatch(_REPOSITORY, address, re.ASCII):
        raise InputError(
            "--repository takes a web address with no user name or password, such as "
            "https://github.com/OWNER/NAME."
        )
    return address


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
