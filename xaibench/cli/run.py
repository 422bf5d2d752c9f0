import sys
from pathlib import Path
from typing import Annotated, cast

import typer
from typer import Argument, Option

from xaibench.cli.guard import running_users_code
from xaibench.cli.parsing import (
    By,
    Format,
    KindName,
    ScoreName,
    parse_instances,
    parse_integers,
    parse_list,
)
from xaibench.core.errors import check_choice
from xaibench.core.kinds import KINDS, Kind


def command(
    methods: Annotated[
        list[str] | None,
        Argument(
            metavar="METHOD",
            help="Built-in names, file.py:name or module:name. By default: dfest lime shap random.",
        ),
    ] = None,
    suite: Annotated[str, Option(help="standard, soft, trained, gradient or quick.")] = "standard",
    families: Annotated[
        str | None, Option(help="Such as funnel,plane, or your own as file.py:name.")
    ] = None,
    dims: Annotated[str | None, Option(help="Dimensions, such as 2,8,32.")] = None,
    instances: Annotated[str | None, Option(help="A count, or a range such as 1000:1020.")] = None,
    budget_per_dim: Annotated[
        str | None, Option(help="Rows a method may query per dimension, such as 10,100,1000.")
    ] = None,
    seed: Annotated[
        str, Option(help="Seeds the methods, not the spaces: 0, or such as 0,1,2.")
    ] = "0",
    jobs: Annotated[
        int | None,
        Option(help="Worker processes; by default one a core. 0 runs in-process, for debuggers."),
    ] = None,
    timeout: Annotated[float, Option(help="Seconds that one cell may take.")] = 600,
    out: Annotated[Path | None, Option(help="A folder for results.jsonl.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Run only the cells that --out lacks.")
    ] = False,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="leaderboard", help="Add the published entries' results on the same cells."),
    ] = None,
    by: By = "dim",
    score: ScoreName = None,
    kind: KindName = None,
    format: Format = "table",
) -> None:
    """Score methods on a suite and print the table."""
    from xaibench.methods.registry import DEFAULT_METHODS
    from xaibench.results.blocks import GROUPINGS
    from xaibench.results.tables import FORMATS
    from xaibench.runner.run import run
    from xaibench.scoring.scores import SCORES

    check_choice("format", format, FORMATS)
    check_choice("grouping", by, GROUPINGS)
    for what, choice, choices in (("score", score, SCORES), ("kind", kind, KINDS)):
        if choice is not None:
            check_choice(what, choice, choices)
    with running_users_code():
        results = run(
            [name for given in methods for name in _names(given)] if methods else DEFAULT_METHODS,
            suite=suite,
            families=parse_list(families),
            dims=parse_integers("--dims", dims),
            instances=parse_instances(instances),
            budget_per_dim=parse_integers("--budget-per-dim", budget_per_dim),
            seed=parse_integers("--seed", seed) or [],
            jobs=jobs,
            timeout=timeout,
            out=out,
            resume=resume,
            scheduler=scheduler,
            against=against,
        )
    print(results.table(by, score=score, kind=cast(Kind | None, kind), format=format), flush=True)
    for failure in results.failures:
        print(f"\n{failure}", file=sys.stderr)
    raise typer.Exit(1 if results.failures else 0)


def _names(given: str) -> list[str]:
    """Methods may be comma-separated like every other list, but a path may hold a comma."""
    return [given] if Path(given.rpartition(":")[0]).is_file() else parse_list(given) or [given]
