from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from xaibench.cli.guard import running_users_code

_STYLES = {"ok": "green", "fault": "bold red", "warning": "yellow", "skipped": "dim"}


def command(
    method: Annotated[str, typer.Argument(help="file.py:name, module:name or a built-in name.")],
    timeout: Annotated[float, typer.Option(help="Seconds that one call may take.")] = 60,
) -> None:
    """Look for the usual mistakes in a method, in seconds."""
    from xaibench.runner.check import check

    with running_users_code(), Console(stderr=True).status("Checking"):
        report = check(method, timeout=timeout)

    text = Text(str(report))
    for verdict, style in _STYLES.items():
        text.highlight_regex(rf"(?m)^  {verdict} ", style)
    Console(soft_wrap=True).print(text)
    raise typer.Exit(1 if report.faults else 0)
