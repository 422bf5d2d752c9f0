"""xaibench reproduce table"""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from xaibench.cli.parsing import Format, parse_integers
from xaibench.core.errors import check_choice


def command(
    dims: Annotated[
        str, Option(help="Which of the poster's seven dimensions to run.")
    ] = "2,4,8,16,32,64,128",
    repeats: Annotated[int, Option(help="Runs of each method at each dimension.")] = 5,
    seed: Annotated[int, Option(help="Seeds the methods. The instance is always 0.")] = 0,
    out: Annotated[
        Path | None, Option(help="A folder for table.json, table.md and the chart loss.png.")
    ] = None,
    format: Format = "table",
) -> None:
    """Rerun the poster's DFEST against LIME table, and audit what it measures."""
    from rich.console import Console
    from rich.progress import Progress

    from xaibench.results.tables import FORMATS
    from xaibench.studies.folders import prepare_folder
    from xaibench.studies.table import report, study

    check_choice("format", format, FORMATS)
    chosen = study.check_request(parse_integers("--dims", dims) or [], repeats, seed)
    folder = out and out.expanduser()
    if folder:
        prepare_folder(folder, report.FILES)

    log = Console(stderr=True)
    with Progress(console=log, transient=True, disable=not log.is_terminal) as bar:
        task = bar.add_task("Reproducing", total=repeats * sum(chosen))
        records = study.reproduce_table(chosen, repeats, seed, lambda dim: bar.advance(task, dim))
    print(report.render(records, format), flush=True)
    if folder:
        report.save(records, folder)
        print(f"Wrote {', '.join(report.FILES)} in {folder}.", file=sys.stderr)
