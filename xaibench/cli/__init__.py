"""The command line: one file per command, which only parses and prints."""

import importlib
import importlib.util
import sys

import typer

from xaibench.core.errors import InputError

app = typer.Typer(
    help="Score explanation methods on generated models whose right answer is known.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
reproduce = typer.Typer(help="Rerun the papers' experiments.", no_args_is_help=True)
app.add_typer(reproduce, name="reproduce")

for group, names in (
    (app, ["run", "list", "check", "submit", "verify", "leaderboard"]),
    (reproduce, ["table", "breast-cancer", "text-stability"]),
):
    for name in names:
        module = f"{__name__}.{name.replace('-', '_')}"
        if importlib.util.find_spec(module):
            group.command(name)(importlib.import_module(module).command)


def main() -> None:
    try:
        app(prog_name="xaibench")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
