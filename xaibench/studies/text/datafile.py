"""Labelled texts from a CSV or TSV file, with or without a header."""

import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from xaibench.core.errors import InputError

MAX_BYTES = 2**30
MAX_CLASSES = 50
LABEL_NAMES = ["label", "labels", "gold_label", "class", "class index", "category", "sentiment"]
TEXT_NAMES = [
    *("title", "description", "text", "sentence"),
    *("premise", "hypothesis", "sentence1", "sentence2"),
]
NO_LABEL = ["", "-", "?", "n/a", "#n/a", "na", "nan", "null"]


class Example(NamedTuple):
    parts: tuple[str, ...]
    label: str


def read_examples(path: Path) -> list[Example]:
    """The file's rows, or an InputError that names the file and what is unclear in it."""
    try:
        return _examples(*_labels_and_texts(_table(path)))
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text, so save it as CSV or TSV in UTF-8"
    except pd.errors.ParserError as error:
        cause = f"{error}. Look for a stray quote, a separator outside quotes or a title line"
    except OSError as error:
        cause = str(error.strerror).lower()
    except (pd.errors.EmptyDataError, InputError) as error:
        cause = str(error)
    raise InputError(f"Cannot read {path}: {cause}.")


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _table(path: Path) -> pd.DataFrame:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"it is past the limit of {MAX_BYTES // 2**30} GiB")
    with path.open(encoding="utf-8-sig") as file:
        # Texts are full of commas, which mislead pandas' own guess. A separator is on every line.
        lines = re.sub(r'"[^"]*"', "", file.read(2**16)).splitlines()
        separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
        file.seek(0)
        # The Python engine refuses a stray quote, where the C engine would join rows.
        table = pd.read_csv(
            file,
            sep=separator,
            header=None,
            dtype=str,
            keep_default_na=False,
            skipinitialspace=True,
            engine="python",
        ).fillna("")
    for cell in table.to_numpy().flat:
        if "\t" in cell and "\n" in cell:
            raise InputError(f"a stray quote joins several lines, from {cell[:60]!r}")
    table = table.map(tidy)
    return table[(table != "").any(axis=1)]


def _labels_and_texts(table: pd.DataFrame) -> tuple["pd.Series[str]", pd.DataFrame]:
    """Columns go by the header. Without one, labels repeat, and texts have several words."""
    header = {
        column: cell.lower() for _, row in table[:1].iterrows() for column, cell in row.items()
    }
    labels = [column for column in header if header[column] in LABEL_NAMES]
    texts = [column for name in TEXT_NAMES for column in header if header[column] == name]
    if len({header[column] for column in texts}) < len(texts):
        raise InputError("two text columns have the same name, so rename one")
    if labels:
        table = table[1:]
    else:
        labels = list(table.columns[table.nunique().between(2, min(MAX_CLASSES, len(table) // 2))])
        texts = [c for c in table if c not in labels and table[c].str.contains(" ").mean() > 0.5]
    if len(labels) != 1 or len(texts) not in (1, 2):
        raise InputError(
            f"{len(labels)} of its columns could be the label and {len(texts)} the text, so start "
            "it with a header that names one column 'label' and one 'text'"
        )
    return table[labels[0]], table[texts]


def _examples(labels: "pd.Series[str]", texts: pd.DataFrame) -> list[Example]:
    # World and world, or 1 and 1.0, are one class.
    numbers = pd.to_numeric(labels, errors="coerce")
    labels = labels.str.casefold().where(numbers.isna(), numbers.map("{:.15g}".format))
    faults = {
        "has no label": labels.isin(NO_LABEL),
        "has no text": (texts == "").all(axis=1),
        "is the only one with its label": ~labels.duplicated(keep=False),
    }
    examples = list(map(Example, texts.itertuples(index=False, name=None), labels))
    for fault, rows in faults.items():
        if rows.any():
            parts, label = examples[rows.argmax()]
            row = f"{' '.join(parts)[:60]!r}, labelled {label!r},"
            raise InputError(f"the row {row} {fault}, so correct or remove it")
    if not 2 <= (count := labels.nunique()) <= MAX_CLASSES:
        raise InputError(f"it has {count:,} labels, and the study takes 2 to {MAX_CLASSES}")
    return examples
