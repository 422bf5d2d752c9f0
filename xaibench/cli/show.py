"""xaibench show"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Option

from xaibench.cli.parsing import (
    By,
    Format,
    KindName,
    ScoreName,
    parse_instances,
    parse_integers,
    parse_list,
)
from xaibench.core.errors import InputError, check_choice
from xaibench.core.kinds import Kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def command(
    dirs: Annotated[
        list[Path], Argument(metavar="DIR...", help="Folders that a run wrote with --out.")
    ],
    by: By = "dim",
    score: ScoreName = None,
    kind: KindName = None,
    format: Format = "table",
    against: Annotated[
        str | None, Option(metavar="leaderboard", help="Add the published entries' cells.")
    ] = None,
    compare: Annotated[
        tuple[str, str] | None, Option(metavar="A B", help="Print A minus B, paired.")
    ] = None,
    worst: Annotated[
        str | None, Option(metavar="METHOD", help="List its worst cells, and explain the first.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Also draw it, into a .png, .pdf or .svg file.")
    ] = None,
    methods: Annotated[str | None, Option(help="Only these, such as mine,lime.")] = None,
    suite: Annotated[str | None, Option(help="Only this suite.")] = None,
    families: Annotated[str | None, Option(help="Only these, such as funnel,plane.")] = None,
    dims: Annotated[str | None, Option(help="Only these, such as 2,8.")] = None,
    instances: Annotated[str | None, Option(help="Only a count, or a range such as 3:4.")] = None,
    budget_per_dim: Annotated[str | None, Option(help="Only these, such as 10,100.")] = None,
) -> None:
    """Print, compare and plot stored results."""
    from xaibench.results.against import against_leaderboard
    from xaibench.results.loading import load_results

    if worst and (compare or format != "table"):
        raise InputError("--worst prints plain text about one method: drop --compare and --format.")
    results = load_results(*dirs)
    if against is not None:
        check_choice("comparison", against, ["leaderboard"])
        results = against_leaderboard(results)
    rows = parse_instances(instances)
    only = {
        "method": parse_list(methods),
        "suite": suite,
        "family": parse_list(families),
        "dim": parse_integers("--dims", dims),
        "instance": range(rows) if isinstance(rows, int) else rows,
        "budget_per_dim": parse_integers("--budget-per-dim", budget_per_dim),
    }
    if any(value is not None for value in only.values()):
        results = results.select(**only)

    if worst:
        cell = results.inspect(worst, score=score)
        if plot:
            _save(cell.plot(), plot)
        print(f"{results.worst(worst, score=score)}\n\n{cell}")
        return
    within = cast(Kind | None, kind)
    table = results.table(by, score=score, kind=within, compare=compare, format=format)
    if plot:
        drawn = results.select(method=compare) if compare else results
        _save(cast("Figure", drawn.plot(by=by, score=score, kind=within).figure), plot)
    print(table, flush=True)
    for failure in results.failures:
        print(f"\n{failure}", file=sys.stderr)


def _save(figure: "Figure", path: Path) -> None:
    check_choice("type of file", path.suffix.lower(), [".png", ".pdf", ".svg"])
    try:
        figure.savefig(path.expanduser(), dpi=150)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None
