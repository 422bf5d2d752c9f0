"""Labelled texts from a CSV or TSV file, with or without a header."""

import csv
import io
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from xaibench.core.errors import InputError

MAX_BYTES = 2**30
MAX_CLASSES = 50
LABEL_NAMES = ("label", "labels", "gold_label", "class", "class index", "category", "sentiment")
TEXT_NAMES = (
    *("title", "description", "text", "sentence"),
    *("premise", "hypothesis", "sentence1", "sentence2"),
)
NO_LABEL = ("-", "?", "n/a", "#n/a", "na", "nan", "null")
FIX = "add a header that names the columns 'label' and 'text'"

Rows = dict[int, list[str]]  # by the line on which each starts


class Example(NamedTuple):
    parts: tuple[str, ...]
    label: str


def read_examples(path: Path) -> list[Example]:
    """The file's rows, or an InputError that names the file and what is unclear in it."""
    try:
        return _examples(_table(path))
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}.") from None


def tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def _table(path: Path) -> Rows:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is past the limit of {MAX_BYTES // 2**30} GiB")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(str(error.strerror).lower()) from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text, so save it as CSV or TSV in UTF-8") from None
    # Texts are full of commas and semicolons, so the separator is the one that makes a table.
    complaints = []
    for separator in "\t,;" if path.suffix.lower() == ".tsv" else ",;\t":
        try:
            return _split(text, separator)
        except InputError as error:
            complaints.append(error)
    raise complaints[0]


def _split(text: str, separator: str) -> Rows:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=separator != "\t"
    )
    rows, line = {}, 1
    try:
        for cells in reader:
            if any("\n" in cell and "\t" in cell for cell in cells):
                raise csv.Error("it swallows the next line")
            if any(cell.strip() for cell in cells):
                rows[line] = [tidy(cell) for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"line {line} has a stray quote ({error}), so put that text in quotes and double the "
            "quotes inside it"
        ) from None
    if not rows:
        raise InputError("it is empty")
    width = Counter(map(len, rows.values())).most_common(1)[0][0]
    if width < 2:
        raise InputError("it needs a text and a label on each line, parted by a comma or a tab")
    for line, cells in rows.items():
        if len(cells) != width:
            raise InputError(
                f"line {line} has {len(cells)} field(s) where most have {width}, so remove it, or "
                f"put quotes around a text that contains {separator!r}"
            )
    return rows


def _examples(rows: Rows) -> list[Example]:
    first, *_ = rows
    header = [cell.lower() for cell in rows[first]]
    if set(header) & set(LABEL_NAMES):
        del rows[first]
        label, texts = _named_columns(header, rows)
    else:
        label, texts = _unnamed_columns(rows)
    counts = Counter(_label(cells[label]) for cells in rows.values())
    if not 2 <= len(counts) <= MAX_CLASSES:
        raise InputError(f"it has {len(counts):,} labels, and the study takes 2 to {MAX_CLASSES}")
    examples = []
    for line, cells in rows.items():
        example = Example(tuple(cells[column] for column in texts), _label(cells[label]))
        if not example.label or not any(example.parts):
            missing = "text" if example.label else "label"
            raise InputError(f"line {line} has no {missing}, so fill it in or remove the line")
        if counts[example.label] == 1:
            raise InputError(
                f"only line {line} has the label {cells[label]!r}, so correct or remove that line, "
                "or if it is a header, name the columns 'label' and 'text'"
            )
        examples.append(example)
    return examples


def _label(cell: str) -> str:
    """One spelling for each label, so that World and world, or 1 and 1.0, are one class."""
    if cell.casefold() in NO_LABEL:
        return ""
    try:
        return f"{float(cell):.15g}"
    except ValueError:
        return cell.casefold()


def _named_columns(header: list[str], rows: Rows) -> tuple[int, list[int]]:
    labels = [column for column, name in enumerate(header) if name in LABEL_NAMES]
    if len(labels) > 1:
        names = " and ".join(repr(header[column]) for column in labels)
        raise InputError(f"the columns {names} could each be the label, so rename all but one")
    texts = [
        column for name in TEXT_NAMES for column in range(len(header)) if header[column] == name
    ]
    if len({header[column] for column in texts}) < len(texts):
        raise InputError("two text columns have the same name, so rename one")
    return labels[0], texts or _text_columns(rows, labels[0], most=1)


def _unnamed_columns(rows: Rows) -> tuple[int, list[int]]:
    most = min(MAX_CLASSES, len(rows) // 2)
    columns = enumerate(zip(*rows.values(), strict=True))
    labels = [column for column, cells in columns if 2 <= len(set(cells)) <= most]
    if len(labels) != 1:
        found = " and ".join(f"column {column + 1}" for column in labels) or "no column"
        raise InputError(f"{found} could be the label, with a few repeated values, so {FIX}")
    return labels[0], _text_columns(rows, labels[0], most=2)


def _text_columns(rows: Rows, label: int, most: int) -> list[int]:
    """The columns that mostly hold several words, which leaves out row numbers and ids."""
    columns = enumerate(zip(*rows.values(), strict=True))
    texts = [
        column
        for column, cells in columns
        if column != label and 2 * sum(" " in cell for cell in cells) > len(cells)
    ]
    if not 1 <= len(texts) <= most:
        raise InputError(f"{len(texts)} of its columns could be the text, so {FIX}")
    return texts
