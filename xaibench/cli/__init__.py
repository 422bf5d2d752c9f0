"""The command line: one file per command, which only parses and prints."""

import atexit
import gc
import os
import sys
from typing import NoReturn

import typer

from xaibench.cli import (
    breast_cancer,
    check,
    leaderboard,
    listing,
    run,
    show,
    submit,
    table,
    text_stability,
    verify,
)
from xaibench.core.errors import InputError
from xaibench.runner.failures import Stopped, is_disk_full

app = typer.Typer(
    help="Score explanation methods on models whose right answer is known.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run")(run.command)
app.command("show")(show.command)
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
    # Tables hold characters such as ·, and a redirected one must read the same on every machine.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    atexit.register(_collect_for_the_last_time)
    try:
        app(prog_name="xaibench")
    except InputError as error:
        _exit(3 if isinstance(error, Stopped) else 2, error, str(error))
    except OSError as error:
        if not is_disk_full(error):
            raise
        # Otherwise Python would try again to write what is in the buffer, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        _exit(3, error, f"Cannot write {error.filename or 'the output'}: {error.strerror}.")


def _collect_for_the_last_time() -> None:
    """Python would search the libraries' objects several times as it ends, for up to 0.5 s."""
    gc.collect()
    gc.freeze()


def _exit(status: int, error: Exception, message: str) -> NoReturn:
    print(f"Error: {message}", *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    sys.exit(status)
