import textwrap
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
    """Try a method against the contract, in seconds."""
    from xaibench.runner.check import check

    with running_users_code(), Console(stderr=True).status("Checking"):
        findings = list(check(method, timeout=timeout))

    console = Console(soft_wrap=True)
    for name in dict.fromkeys(finding.method for finding in findings):
        console.print(Text(name, style="bold"))
        shown: set[str] = set()
        for _, test, verdict, detail in (found for found in findings if found.method == name):
            line = Text.assemble((f"  {verdict:8}", _STYLES[verdict]), test)
            if verdict == "ok":
                line.append(f" ({detail})" if detail else "", style="dim")
            elif detail in shown:
                line.append(" (as above)", style="dim")
            elif detail:
                shown.add(detail)
                line.append("\n" + _indented(detail, console.width))
            console.print(line)
    faults = sum(finding.verdict == "fault" for finding in findings)
    console.print(Text(f"\n{faults or 'No'} fault{'s' * (faults != 1)} found."))
    raise typer.Exit(1 if faults else 0)


def _indented(detail: str, width: int) -> str:
    """Wrap the prose, but not the lines of a traceback, which begin with a space."""
    lines = (
        line if line.startswith(" ") else textwrap.fill(line, max(40, width - 10))
        for line in detail.splitlines()
    )
    return textwrap.indent("\n".join(lines), " " * 10)
