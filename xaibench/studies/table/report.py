"""The study's records as two tables, as data, and as a folder of files."""

import io
import json
from pathlib import Path

import pandas as pd

from xaibench.core.errors import InputError
from xaibench.results.tables import Table, write_tables
from xaibench.studies.table.poster import POSTER
from xaibench.studies.table.study import BUDGET_PER_DIM, PUBLISHED, Record

DATA_FILE, TABLES_FILE, CHART_FILE = FILES = "table.json", "table.md", "loss.png"
_OURS = f"dfest at {BUDGET_PER_DIM}·d"


def render(records: list[Record], format: str) -> str:
    """Both tables for people, or every field of the records as ``csv`` or ``json``."""
    if format == "json":
        return json.dumps(records, indent=2, allow_nan=False)
    if format == "csv":
        return pd.DataFrame(records).to_csv(index=False, lineterminator="\n").rstrip()
    return write_tables([_reproduction(records), _audit(records)], format)


def save(records: list[Record], folder: Path) -> None:
    """Write the records, the tables and the chart, each as a new file."""
    from xaibench.plots.reproduction import plot_reproduction

    chart = io.BytesIO()
    plot_reproduction(pd.DataFrame(records)).savefig(chart, format="png", dpi=130)
    contents = {
        DATA_FILE: f"{render(records, 'json')}\n".encode(),
        TABLES_FILE: f"{render(records, 'markdown')}\n".encode(),
        CHART_FILE: chart.getvalue(),
    }
    for name, content in contents.items():
        try:
            with (folder / name).open("xb") as file:
                file.write(content)
        except OSError as error:
            raise InputError(f"Cannot write {folder / name}: {error.strerror}.") from None


def _reproduction(records: list[Record]) -> Table:
    rows, disagreements = [], []
    for name, label in PUBLISHED.items():
        rows += [_reproduced_row(record, name, label) for record in records]
        if dims := [str(r["dim"]) for r in records if not r[f"{name}_poster_in_range"]]:
            disagreements.append(f"for {label} at d = {', '.join(dims)}")
    agreeing = sum(r[f"{name}_poster_in_range"] for r in records for name in PUBLISHED)
    notes = [f"Of the poster's {len(rows)} figures, our range holds {agreeing}."]
    if disagreements:
        notes.append(f"The poster's figure lies outside it {'; '.join(disagreements)}.")
    return Table(
        f"Reproduction\nloss against the poster's key, lower is better; {_method(records)}",
        [
            "method",
            "d",
            "poster",
            "ours",
            "our range",
            "in range?",
            "queries",
            "ours (s)",
            "poster (s)",
        ],
        rows,
        [*notes, "The poster's times are from its authors' machine."],
    )


def _reproduced_row(record: Record, name: str, label: str) -> list[str]:
    poster = POSTER[record["dim"]]
    low, high = record[f"{name}_loss_min"], record[f"{name}_loss_max"]
    side = "below" if record[f"{name}_poster_loss"] < low else "above"
    return [
        label,
        str(record["dim"]),
        poster.losses[name],
        f"{record[f'{name}_loss']:.3f}",
        f"{low:.3f}–{high:.3f}",
        "yes" if record[f"{name}_poster_in_range"] else f"no, {side}",
        f"{record[f'{name}_queries']:,}",
        f"{record[f'{name}_seconds']:.3f}",
        f"{poster.seconds[name]:,.2f}" if name in poster.seconds else "-",
    ]


def _audit(records: list[Record]) -> Table:
    methods = {"dfest": "published DFEST", "lime": "published LIME", "empty": "empty"}
    methods["our_dfest"] = _OURS
    rows = [
        [
            str(record["dim"]),
            f"{record['key_in_top_8']} of 8",
            f"{record['lime_flip_share']:.2%}",
            *(f"{record[f'{m}_true_loss']:.3f} ({record[f'{m}_queries']:,})" for m in methods),
            f"{record['times_fewer_queries']:,.0f}",
        ]
        for record in records
    ]
    missed = [str(record["dim"]) for record in records if record["our_dfest_true_loss_max"] > 0]
    notes = [
        "Key right: the key's clusters that are among the true 8 nearest, ties included.",
        "LIME flips: the share of LIME's samples that change the label.",
        f"Times fewer: published DFEST's queries over those of {_OURS}.",
        f"Loss of {_OURS}: "
        + (
            f"above 0 in some repeat at d = {', '.join(missed)}."
            if missed
            else "0 in every repeat."
        ),
    ]
    return Table(
        f"Audit\nloss against the true ranking (queries), lower is better; {_method(records)}",
        ["d", "key right", "LIME flips", *methods.values(), "times fewer"],
        rows,
        notes,
    )


def _method(records: list[Record]) -> str:
    repeats, seed = records[0]["repeats"], records[0]["seed"]
    return f"{'one run' if repeats == 1 else f'medians of {repeats:,} runs'}, seed {seed}"
