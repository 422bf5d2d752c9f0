"""Bring the leaderboard entries of the built-in methods up to date.

python scripts/make_entries.py --rerun
python scripts/make_entries.py shapiq --suites trained --leave-out shapiq:1000
"""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from xaibench.board.entry import BuiltInCode, LeftOut, TrackKey
from xaibench.board.folder import read_entry
from xaibench.board.publish import publish
from xaibench.board.rescore import Rescorer
from xaibench.board.site import build
from xaibench.board.submit import submit
from xaibench.board.update import Update
from xaibench.board.verify import FRESH, verify
from xaibench.cli.parsing import parse_integers, parse_list
from xaibench.core.errors import InputError, check_choice
from xaibench.core.model import covers
from xaibench.methods.registry import METHODS
from xaibench.spaces.suites import SUITES

ROOT = Path(__file__).resolve().parents[1]


def make_entries(
    names: Annotated[list[str] | None, Argument(help="Built-in methods; by default all.")] = None,
    suites: str = "standard,soft,trained,gradient",
    budget_per_dim: str = "10,100,1000",
    again: Annotated[
        bool, Option(help="Also make the runs that an entry has of the method's present version.")
    ] = False,
    leave_out: Annotated[
        list[str] | None,
        Option(help="NAME:BUDGET or NAME:BUDGET:SUITE, not to be run. Repeatable."),
    ] = None,
    reason: Annotated[
        str, Option(help="What the entry and the site say of a budget left out.")
    ] = "Too slow to run at this budget",
    rerun: Annotated[bool, Option(help="Then verify the runs that have no mark.")] = False,
    fresh: Annotated[int, Option(help="As for xaibench verify.")] = FRESH,
    jobs: int | None = None,
    board: Path = ROOT / "leaderboard",
    out: Annotated[Path, Option(help="A folder for the site.")] = ROOT / "site",
) -> None:
    """Make the runs that the entries lack, then rebuild all that is made from the entries."""
    names = names or list(METHODS)
    suite_names = parse_list(suites) or []
    budgets = parse_integers("--budget-per-dim", budget_per_dim) or []
    for name in names:
        check_choice("method", name, METHODS)
    for suite in suite_names:
        check_choice("suite", suite, SUITES)
    skipped = _skipped(leave_out or [], suite_names, budgets)

    failed, rescorer = False, Rescorer()
    for name in names:
        method, folder = METHODS[name], board / "entries" / name
        code = BuiltInCode(spec=name, version=method.version)
        able = [suite for suite in suite_names if covers(SUITES[suite].access, method.needs)]
        left_out = {(suite, budget) for other, suite, budget in skipped if other == name}
        for suite in able:
            done = left_out if again else left_out | _up_to_date(folder, code)
            if wanted := [budget for budget in budgets if (suite, budget) not in done]:
                print(f"Running {name} on {suite} at {wanted} queries per dimension", flush=True)
                options = {"replace": True, "reference": True, "jobs": jobs}
                made = submit(name, name, board=board, suite=suite, budgets=wanted, **options)
                failed |= bool(made.failures)
                for line in (*made.dropped, *made.failures):
                    print(f"  {line}", flush=True)
        if _up_to_date(folder, code):
            notes = [
                LeftOut(suite=suite, budget_per_dim=budget, reason=reason)
                for suite, budget in left_out
                if suite in able
            ]
            about = {"description": method.summary, "kind": method.kind}
            Update(folder, code, {}, about, replace=True, left_out=notes).write([], {}, rescorer)

    if made_names := [name for name in names if (board / "entries" / name).exists()]:
        chosen = {"suites": suite_names, "budgets": budgets, "skip_verified": True}
        for verdict in verify(board, made_names, rerun=rerun, fresh=fresh, jobs=jobs, **chosen):
            failed |= verdict.status == "rejected"
            print(verdict, flush=True)
    if board == ROOT / "leaderboard":
        publish(board)
    built = build(board, out)
    print(*(f"Wrote {path}" for path in built.written), *built.rejections, sep="\n")
    raise typer.Exit(1 if failed or built.rejections else 0)


def _up_to_date(folder: Path, code: BuiltInCode) -> set[TrackKey]:
    """The tracks on which an entry has a run of this code and of the suite's present revision."""
    if not folder.exists() or (entry := read_entry(folder).entry).method != code:
        return set()
    return {run.track for run in entry.runs if run.is_current}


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
