"""The command line: one file per command, which only parses and prints."""

import sys

import typer

from xaibench.cli import (
    breast_cancer,
    check,
    leaderboard,
    listing,
    run,
    submit,
    table,
    text_stability,
    verify,
)
from xaibench.core.errors import InputError

app = typer.Typer(
    help="Score explanation methods on generated models whose right answer is known.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run")(run.command)
app.command("list")(listing.command)
app.command("check")(check.command)
app.command("submit")(submit.command)
app.command("verify")(verify.command)
app.command("leaderboard")(leaderboard.command)

reproduce = typer.Typer(help="Rerun the papers' experiments.", no_args_is_help=True)
reproduce.command("table")(table.command)
reproduce.command("breast-cancer")(breast_cancer.command)
reproduce.command("text-stability")(text_stability.command)
app.add_typer(reproduce, name="reproduce")


def main() -> None:
    # Tables hold characters such as ·, which a pipe on Windows or in an ASCII locale may lack.
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app(prog_name="xaibench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
