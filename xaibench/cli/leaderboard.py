import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option


def command(
    board: Annotated[Path, Option(help="The leaderboard's folder.")] = Path("leaderboard"),
    out: Annotated[Path, Option(help="A folder for index.html.")] = Path("site"),
    repository: Annotated[
        str | None,
        Option(metavar="URL", help="The repository's web address, for the page's links."),
    ] = None,
) -> None:
    """Rescore every entry, and build the site and the board's README.md."""
    from xaibench.board.site import build

    built = build(board.expanduser(), out.expanduser(), repository)
    for path in built.written:
        print(f"Wrote {path}")
    for rejection in built.rejections:
        print(f"Not listed: {rejection}", file=sys.stderr)
    raise typer.Exit(1 if built.rejections else 0)
