"""Find, in a finished run, the method and the rows that an entry is made of."""

from collections import defaultdict
from collections.abc import Sequence

from xaibench.board.answers import space_of, spaces_of
from xaibench.board.code import Captured
from xaibench.board.entry import SEED, TrackKey
from xaibench.core.errors import InputError, check_choice
from xaibench.results.records import REFERENCE, Row
from xaibench.results.results import Results
from xaibench.spaces.suites import SUITES

Rows = dict[TrackKey, list[Row]]


def spec_in(given: str | None, results: Results | None) -> str:
    """With a finished run, the method may go by its name there, or unnamed if it is alone."""
    origins = results.manifest.methods if results else {}
    own = [name for name in origins if name != REFERENCE]
    chosen = own[0] if given is None and len(own) == 1 else given
    if chosen is None:
        choices = ", ".join(own) or "a built-in name, file.py:name or module:name"
        raise InputError(f"Name the METHOD to submit: {choices}.")
    spec = origins[chosen].spec if chosen in origins else chosen
    if spec is None:
        raise InputError(
            f"{chosen} was run as a live function, whose source is lost: run it as file.py:name."
        )
    return spec


def name_in(results: Results, captured: Captured) -> str:
    """The name under which a run has the captured code, exactly as that now stands."""
    origins = results.manifest.methods
    changes = {name: captured.plugin.changes(origin) for name, origin in origins.items()}
    if same := [name for name in origins if not changes[name]]:
        return same[0]
    causes = "; ".join(changes.get(captured.plugin.name, ["it has no such method"]))
    raise InputError(
        f"That run was not made by {captured.method.spec} as its code now stands ({causes}): run "
        "it again."
    )


def rows_by_track(
    results: Results, method: str, suite: str | None, budgets: Sequence[int] | None
) -> Rows:
    """The method's rows on each track that the run set out to cover, in the suite's order."""
    rows: Rows = defaultdict(list)
    for row in results.rows():
        if (row["method"], row["seed"]) == (method, SEED) and suite in (None, row["suite"]):
            check_choice("suite", row["suite"], SUITES)
            if row["revision"] != (revision := SUITES[row["suite"]].revision):
                raise InputError(
                    f"An entry needs revision {revision} of {row['suite']}, and that run has "
                    f"revision {row['revision']}."
                )
            rows[row["suite"], row["budget_per_dim"]].append(row)
    if not rows:
        raise InputError(
            f"An entry needs seed {SEED}, and that run has no such cell of {method} on "
            f"{suite or 'any suite'}."
        )
    chosen: Rows = {}
    for name in {name for name, _ in rows}:
        order = {space: place for place, space in enumerate(spaces_of(SUITES[name]))}
        for budget in budgets or [budget for other, budget in rows if other == name]:
            inside = [row for row in rows[name, budget] if space_of(row) in order]
            chosen[name, budget] = sorted(inside, key=lambda row: order[space_of(row)])
    return chosen
