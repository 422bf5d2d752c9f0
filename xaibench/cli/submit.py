import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from xaibench.cli.guard import running_users_code
from xaibench.cli.parsing import parse_integers


def command(
    name: Annotated[str, Option(help="The entry's name, which is also its folder's.")],
    method: Annotated[
        str | None, Argument(metavar="METHOD", help="file.py:name, module:name or a built-in name.")
    ] = None,
    author: Annotated[str | None, Option(help="Who made the method.")] = None,
    url: Annotated[str | None, Option(help="An http(s) link to its paper or code.")] = None,
    description: Annotated[str | None, Option(help="One line on what it does.")] = None,
    kind: Annotated[
        str | None,
        Option(help="attribution, counterfactual or search. By default, what its answers show."),
    ] = None,
    suite: Annotated[
        str | None, Option(help="standard (the default), soft, trained, gradient or quick.")
    ] = None,
    budget_per_dim: Annotated[
        str | None, Option(help="Such as 10,100,1000. By default, the suite's headline budget.")
    ] = None,
    board: Annotated[Path, Option(help="The leaderboard's folder.")] = Path("leaderboard"),
    from_run: Annotated[
        Path | None, Option("--from", help="Take this finished run, in place of running.")
    ] = None,
    include: Annotated[
        list[Path] | None, Option(help="A data file or folder that the method reads. Repeatable.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Allow changes to what the entry already holds.")
    ] = False,
    jobs: Annotated[
        int | None, Option(min=1, help="Worker processes; by default one a core.")
    ] = None,
) -> None:
    """Run a method on a whole suite and write its leaderboard entry."""
    from xaibench.board.submit import submit
    from xaibench.scoring.scores import SCORES

    about = {"author": author, "url": url, "description": description, "kind": kind}
    with running_users_code():
        submitted = submit(
            method,
            name,
            board=board,
            about={field: text for field, text in about.items() if text is not None},
            suite=suite,
            budgets=parse_integers("--budget-per-dim", budget_per_dim),
            from_run=from_run,
            include=include or (),
            replace=replace,
            jobs=jobs,
        )
    print(f"Wrote {submitted.folder}")
    for run in submitted.entry.runs:
        scores = [
            f"{SCORES[name].title} {run.scores[name]:.3f}" for name in SCORES if name in run.scores
        ]
        print(f"  {run.label}: {', '.join(scores)}, {run.failures:,} cells failed")
    print(f"  kind: {submitted.entry.kind or 'not stated (set it with --kind)'}")
    if submitted.dropped:
        print("Changed:", *submitted.dropped, sep="\n  ")
    print("To be listed, add that folder to leaderboard/entries in a pull request.", flush=True)
    for failure in submitted.failures:
        print(f"\n{failure}", file=sys.stderr)
    raise typer.Exit(1 if submitted.failures else 0)
