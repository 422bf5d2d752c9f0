"""Every table that the site can show, as plain data with its figures already written as text.

The page only picks from this. A *row* is an entry's place in its track's list of ``rows``, and
each list of figures has one item for each row.
"""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import TypedDict

import numpy as np
import pandas as pd

from xaibench.board.answers import spaces_of
from xaibench.board.checked import Cells, Checked
from xaibench.core.arrays import Booleans, Floats
from xaibench.core.kinds import KINDS
from xaibench.core.wording import counted
from xaibench.results.escape import escape_csv
from xaibench.results.groups import Group, groups, whole
from xaibench.results.numbers import decimal
from xaibench.results.standing import Standing, differ
from xaibench.scoring.intervals import SPACE, Spaces
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

ALL = "all"
CLOSE, CLEAR = "≈", ">"


class Order(TypedDict):
    """Rows, best first, with their ranks. ``gaps`` has ``CLOSE`` or ``CLEAR`` between each two."""

    rows: list[int]
    ranks: list[int]
    gaps: str


class Scored(TypedDict):
    """One score on one group: each row's "mean low high", and a ranking for all and each kind."""

    figures: list[str]
    rankings: dict[str, Order]


class Summary(TypedDict):
    """How the entries did on one group of spaces."""

    spaces: str
    failures: list[int]
    scores: dict[str, Scored]


class Column(TypedDict):
    """``key`` names it in the page's address and CSV, and ``group`` in the track's ``groups``."""

    key: str
    title: str
    group: str


class Usage(TypedDict):
    """A column of what methods spent: to show, to write as CSV, and its rows from the least up."""

    key: str
    title: str
    hint: str
    texts: list[str]
    values: list[str]
    rows: list[int]


class Columns(TypedDict):
    """The columns for one family, or for all. Its overall figures are the group of that name."""

    breakdowns: dict[str, list[Column]]
    usage: list[Usage]


class Entrant(TypedDict):
    name: str
    verified: str | None


class Unranked(TypedDict):
    """An entry that names a track but has no score on it."""

    name: str
    status: str
    reason: str
    csv_reason: str


class TrackData(TypedDict):
    """A suite at one budget. Its ``rows`` are in order of name, and its ``tables`` by family."""

    title: str
    rows: list[Entrant]
    references: list[int]
    unranked: list[Unranked]
    groups: dict[str, Summary]
    tables: dict[str, Columns]


def tracks_of(suite: str, entries: list[Checked]) -> dict[int, TrackData]:
    """A track for each budget at which an entry names the suite."""
    unscored = [run.track for each in entries for run in (*each.outdated, *each.entry.left_out)]
    scored = [track for each in entries for track in each.cells]
    budgets = sorted({budget for name, budget in scored + unscored if name == suite})
    return {budget: track_of(suite, budget, entries) for budget in budgets}


def track_of(suite: str, budget: int, entries: list[Checked]) -> TrackData:
    entries = sorted(entries, key=lambda checked: checked.entry.name.lower())
    scored = [checked for checked in entries if (suite, budget) in checked.cells]
    track = TrackData(
        title=f"{budget:,}·d",
        rows=[Entrant(name=c.entry.name, verified=c.verified.get((suite, budget))) for c in scored],
        references=[],
        unranked=[note for checked in entries for note in _unranked(checked, suite, budget)],
        groups={},
        tables={},
    )
    if not scored:
        return track

    cells = np.stack([checked.cells[suite, budget] for checked in scored], axis=1)
    frame = pd.DataFrame(spaces_of(SUITES[suite]), columns=SPACE).assign(order=cells["order"][:, 0])
    ranked = np.array([not checked.entry.baseline for checked in scored])
    kinds = np.array([checked.entry.kind for checked in scored])
    contests = {ALL: ranked} | {kind: ranked & (kinds == kind) for kind in KINDS}
    everything, families = whole(frame), groups(frame, "family")

    for family, chosen in [(ALL, everything), *((str(each.label), each) for each in families)]:
        own_frame, own_cells = frame.iloc[chosen.rows], cells[chosen.rows]
        track["groups"][family] = _summary(chosen.spaces, own_cells, contests)
        breakdowns: dict[str, list[Column]] = {"dim": [], "order": []}
        for by, columns in breakdowns.items():
            for group in groups(own_frame, by):
                columns.append(column := _column(family, by, group))
                summary = _summary(group.spaces, own_cells[group.rows], contests)
                track["groups"][column["group"]] = summary
        usage = _usage(chosen.spaces, own_cells, own_frame["dim"].to_numpy(float))
        track["tables"][family] = Columns(breakdowns=breakdowns, usage=usage)
    track["tables"][ALL]["breakdowns"]["family"] = [
        Column(key=name, title=name, group=name) for name in SUITES[suite].families
    ]
    score = SUITES[suite].ranked_by
    track["references"] = Standing(everything.spaces, cells[score], score, ~ranked).order.tolist()
    return track


def quote_csv(text: str) -> str:
    """A CSV cell. It is always quoted, since some spreadsheets also split on a semicolon."""
    return '"' + escape_csv(text).replace('"', '""') + '"'


def _column(family: str, by: str, group: Group) -> Column:
    key = f"d{group.label}" if by == "dim" else f"order{group.label}"
    title = f"d = {group.label}" if by == "dim" else f"order {group.label}"
    return Column(key=key, title=title, group=f"{family}/{key}")


def _summary(spaces: Spaces, cells: Cells, contests: dict[str, Booleans]) -> Summary:
    def scored(score: str) -> Scored:
        values = np.ascontiguousarray(cells[score])
        return Scored(
            figures=[
                " ".join(decimal(figure) for figure in figures if not math.isnan(figure))
                for figures in spaces.estimate(values, score).T.tolist()
            ],
            rankings=_orders(spaces, values, score, contests),
        )

    return Summary(
        spaces=counted(len(spaces), "space"),
        failures=cells["failed"].sum(axis=0).tolist(),
        scores={score: scored(score) for score in SCORES},
    )


def _orders(
    spaces: Spaces, values: Floats, score: str, contests: dict[str, Booleans]
) -> dict[str, Order]:
    """Contests share many pairs of neighbours, which are tested once and all together."""
    standings = {name: Standing(spaces, values, score, ranked) for name, ranked in contests.items()}
    rows = {name: standing.order.tolist() for name, standing in standings.items()}
    pairs = list({pair for order in rows.values() for pair in pairwise(order)})
    clear = differ(spaces, values, *np.array(pairs, dtype=np.int64).reshape(-1, 2).T)
    gaps = {pair: CLEAR if is_clear else CLOSE for pair, is_clear in zip(pairs, clear, strict=True)}
    return {
        name: Order(
            rows=rows[name],
            ranks=standing.ranks.tolist(),
            gaps="".join(gaps[pair] for pair in pairwise(rows[name])),
        )
        for name, standing in standings.items()
    }


def _usage(spaces: Spaces, cells: Cells, dims: Floats) -> list[Usage]:
    def column(
        key: str, title: str, hint: str, values: Floats, write: Callable[[float], str]
    ) -> Usage:
        return Usage(
            key=key,
            title=title,
            hint=hint,
            texts=[write(value) for value in values.tolist()],
            values=[f"{value:g}" for value in values.tolist()],
            rows=np.argsort(values, kind="stable").tolist(),
        )

    failures = cells["failed"].sum(axis=0)
    queries = spaces.means(cells["queries"] / dims[:, None]).round(1)
    seconds = np.array([float(f"{mean:.2g}") for mean in spaces.means(cells["seconds"])])
    return [
        column("failures", "Failures", "Spaces with no valid answer", failures, "{:,}".format),
        column("queries_per_dim", "Queries", "Mean rows sent to the model", queries, _per_dim),
        column("seconds", "Time", "Mean for a space, on the submitter's machine", seconds, _time),
    ]


def _per_dim(queries: float) -> str:
    return f"{queries:,g}·d" if queries else "0"


def _time(seconds: float) -> str:
    if seconds < 0.001:
        return "< 1 ms"
    return f"{1000 * seconds:g} ms" if seconds < 1 else f"{seconds:g} s"


def _unranked(checked: Checked, suite: str, budget: int) -> Iterator[Unranked]:
    def note(status: str, reason: str) -> Unranked:
        name = checked.entry.name
        return Unranked(name=name, status=status, reason=reason, csv_reason=quote_csv(reason))

    score = SUITES[suite].ranked_by
    for run in checked.outdated:
        if run.track == (suite, budget):
            stated = f"{SCORES[score].title} {decimal(run.scores.get(score, math.nan))}"
            yield note(
                "outdated",
                f"States {stated} on revision {run.revision} of the suite, which cannot be "
                "rescored or compared.",
            )
    for left_out in checked.entry.left_out:
        if left_out.track == (suite, budget):
            yield note("left out", left_out.reason)
