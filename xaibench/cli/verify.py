import contextlib
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from xaibench.cli.guard import running_users_code
from xaibench.cli.parsing import parse_integers, parse_list


def command(
    names: Annotated[
        list[str] | None, Argument(metavar="[NAME]...", help="Entries; by default all.")
    ] = None,
    board: Annotated[Path, Option(help="The leaderboard's folder.")] = Path("leaderboard"),
    suite: Annotated[
        str | None, Option(help="Only the runs on these suites, such as trained,gradient.")
    ] = None,
    budget_per_dim: Annotated[
        str | None, Option(help="Only the runs at these budgets, such as 10,100.")
    ] = None,
    rerun: Annotated[
        bool,
        Option(
            "--rerun",
            help="Also run each method again, and record a pass. This runs the submitter's code "
            "with no sandbox.",
        ),
    ] = False,
    skip_verified: Annotated[
        bool, Option("--skip-verified", help="With --rerun, pass over runs that have a mark.")
    ] = False,
    fresh: Annotated[
        int, Option(help="How many instances of each family and dimension --rerun tries.")
    ] = 20,
    jobs: Annotated[
        int | None, Option(min=1, max=1024, help="Worker processes; by default one a core.")
    ] = None,
) -> None:
    """Rescore leaderboard entries against the truth, without running their code."""
    from xaibench.board.verify import verify

    verdicts = verify(
        board.expanduser(),
        names or (),
        suites=parse_list(suite) or (),
        budgets=parse_integers("--budget-per-dim", budget_per_dim) or (),
        rerun=rerun,
        skip_verified=skip_verified,
        fresh=fresh,
        jobs=jobs,
    )
    counts: Counter[str] = Counter()
    while True:
        with running_users_code() if rerun else contextlib.nullcontext():
            verdict = next(verdicts, None)
        if verdict is None:
            break
        counts[verdict.status] += 1
        print(verdict, flush=True)
    print(", ".join(f"{count} {status}" for status, count in counts.items()) or "No runs to verify")
    raise typer.Exit(1 if counts["rejected"] else 0)
