"""Make, or make again, the leaderboard entries of the built-in methods.

python scripts/make_entries.py --rerun
python scripts/make_entries.py shapiq hopskipjump --leave-out shapiq:1000
"""

import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from xaibench.board.entry import LeftOut
from xaibench.board.site import build
from xaibench.board.submit import submit
from xaibench.board.verify import FRESH, verify
from xaibench.cli.parsing import parse_integers, parse_list
from xaibench.core.errors import InputError, check_choice
from xaibench.methods.registry import METHODS
from xaibench.spaces.suites import SUITES

ROOT = Path(__file__).resolve().parents[1]


def make_entries(
    names: Annotated[list[str] | None, Argument(help="Built-in methods; by default all.")] = None,
    suites: str = "standard,soft",
    budget_per_dim: str = "10,100,1000",
    leave_out: Annotated[
        list[str] | None,
        Option(help="NAME:BUDGET or NAME:BUDGET:SUITE, not to be run. Repeatable."),
    ] = None,
    reason: Annotated[
        str, Option(help="What the entry and the site say of a budget left out.")
    ] = "Too slow to run at this budget",
    rerun: Annotated[bool, Option(help="Then mark the entries with verify --rerun.")] = False,
    fresh: Annotated[int, Option(help="As for xaibench verify.")] = FRESH,
    jobs: int | None = None,
    board: Path = ROOT / "leaderboard",
    out: Annotated[Path, Option(help="A folder for the site.")] = ROOT / "site",
) -> None:
    """Replace each named entry whole, then rebuild the table and the site."""
    names = names or list(METHODS)
    suite_names = parse_list(suites) or []
    budgets = parse_integers("--budget-per-dim", budget_per_dim) or []
    for name in names:
        check_choice("method", name, METHODS)
    for suite in suite_names:
        check_choice("suite", suite, SUITES)
    skipped = _skipped(leave_out or [], suite_names, budgets)
    for name in names:
        if all((name, suite, budget) in skipped for suite in suite_names for budget in budgets):
            raise InputError(f"Every run of {name} is left out: do not name it.")

    failed = False
    for name in names:
        # The old entry stays until the new one is whole. A method's code can change while its
        # version does not, so none of the old runs is kept.
        staging = board / f".staging-{name}"
        shutil.rmtree(staging, ignore_errors=True)
        notes = [
            LeftOut(suite=suite, budget_per_dim=budget, reason=reason)
            for method, suite, budget in skipped
            if method == name
        ]
        for suite in suite_names:
            if wanted := [budget for budget in budgets if (name, suite, budget) not in skipped]:
                print(f"Running {name} on {suite} at {wanted} queries per dimension", flush=True)
                submitted = submit(
                    name,
                    name,
                    board=staging,
                    about={"description": METHODS[name].summary},
                    suite=suite,
                    budgets=wanted,
                    left_out=notes,
                    jobs=jobs,
                )
                for failure in submitted.failures:
                    failed = True
                    print(failure, file=sys.stderr)
        shutil.rmtree(board / "entries" / name, ignore_errors=True)
        (board / "entries").mkdir(exist_ok=True)
        submitted.folder.rename(board / "entries" / name)
        shutil.rmtree(staging)

    for verdict in verify(board, names, rerun=rerun, fresh=fresh, jobs=jobs):
        failed |= verdict.status == "rejected"
        print(verdict, flush=True)
    built = build(board, out)
    print(*(f"Wrote {path}" for path in built.written), *built.rejections, sep="\n")
    raise typer.Exit(1 if failed or built.rejections else 0)


def _skipped(texts: list[str], suites: list[str], budgets: list[int]) -> set[tuple[str, str, int]]:
    skipped = set()
    for text in texts:
        name, _, rest = text.partition(":")
        budget, _, suite = rest.partition(":")
        check_choice("method", name, METHODS)
        check_choice("budget", budget, list(map(str, budgets)))
        if suite:
            check_choice("suite", suite, suites)
        skipped |= {(name, each, int(budget)) for each in ([suite] if suite else suites)}
    return skipped


if __name__ == "__main__":
    try:
        typer.run(make_entries)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
