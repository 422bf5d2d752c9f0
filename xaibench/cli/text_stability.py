"""xaibench reproduce text-stability"""

import math
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table

from xaibench.core.errors import check_choice, require_extra

if TYPE_CHECKING:
    import pandas as pd

COLOURS = {"supported": "green", "contradicted": "red", "no effect": "cyan", "not tested": "yellow"}


def command(
    preset: Annotated[
        str,
        typer.Option(help="smoke (a quick trial), small (under an hour) or paper (full sizes)."),
    ] = "small",
    data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TASK=]FILE",
            help="A CSV or TSV file to use in place of the hub, once for each task to run: "
            "ag-news (the default), sst2 or mnli.",
        ),
    ] = None,
    test_data: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[TASK=]FILE", help="A task's test set. Without it, part of --data is held out."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The folder for results and finished work. Run again to resume.",
            show_default="text-stability-PRESET",
        ),
    ] = None,
    seeds: Annotated[int | None, typer.Option(min=1, help="At most this many seeds.")] = None,
    texts: Annotated[int | None, typer.Option(min=1, help="At most this many texts.")] = None,
    sparse_model: Annotated[
        str | None,
        typer.Option(help="The hub name or folder of a DistilBERT that was pretrained sparse."),
    ] = None,
    device: Annotated[
        str, typer.Option(help="auto (a GPU if there is one), cpu or cuda.")
    ] = "auto",
) -> None:
    """Rerun "On the Instability of Local Posthoc Explanations", and judge its findings."""
    from xaibench.studies.text.presets import PRESETS

    check_choice("preset", preset, PRESETS)
    check_choice("device", device, ("auto", "cpu", "cuda"))
    modules = ("torch", "transformers", "entmax", "datasets")
    require_extra("The text stability study", "text", *modules)
    from xaibench.studies.text.tasks import load_tasks

    plan = PRESETS[preset].with_sparse_model(sparse_model) if sparse_model else PRESETS[preset]
    plan = plan.capped(seeds, texts)
    names = dict.fromkeys(part.model.task for part in plan.measurements)
    tasks = load_tasks(names, data or [], test_data or [])

    # These take seconds to import, so a wrong file is refused first.
    from xaibench.studies.text.report import write_report
    from xaibench.studies.text.store import Store
    from xaibench.studies.text.study import Study, choose_device

    hardware, folder = choose_device(device), out or Path(f"text-stability-{preset}")
    log = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    columns = (
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}"),
    )
    bar = Progress(*columns, console=log, transient=True, disable=not log.is_terminal)
    line = bar.add_task("Loading")

    def show(doing: str, done: int, total: int) -> None:
        bar.update(line, description=doing, completed=done, total=total)
        if bar.disable:
            log.print(f"[{done}/{total}] {doing}")

    with closing(Store(folder)) as store, bar:
        outcome = Study(plan, tasks, store, hardware).run(show)
        minutes = store.cpu_seconds() / 60
    console = Console(highlight=False)
    console.print(_table(write_report(outcome, plan.bins, folder)))
    notes = [
        "A verdict needs the whole 95% interval on its side. No effect means that a claimed gain "
        "lies within ±2%.",
        f"Perturbed texts kept {outcome.texts['similarity'].mean():.1%} similarity on average.",
        *outcome.notes,
        f"Tables and figures are in {folder}. The work kept there took {minutes:.1f} CPU-minutes.",
    ]
    console.print("\n".join(notes), markup=False, emoji=False, soft_wrap=True)


def _table(findings: "pd.DataFrame") -> Table:
    headers = "The paper's finding", "Ours (chance)", "Change, interval", "Verdict"
    table = Table(*headers, box=box.HORIZONTALS, show_lines=True, padding=0)
    for column in table.columns[1:]:
        column.no_wrap = True
    for row in findings.to_dict("records"):
        ours = change = ""
        if not math.isnan(row["change"]):
            ours = "   {value:.3f} ({chance:.3f})\nvs {base:.3f} ({base_chance:.3f})"
            change = "{change:+.1%}" + (
                "" if math.isnan(row["low"]) else "\n{low:+.1%} to {high:+.1%}"
            )
        verdict = f"[{COLOURS[row['verdict']]}]" + "{verdict}[/]\n[dim]{reason}"
        cells = "{paper}\n[dim]{comparison}", ours, change, verdict
        table.add_row(*(cell.format_map(row) for cell in cells))
    return table
