"""``verified.json``: the entries that passed a rerun, by hash. Only maintainers change it."""

import datetime
from importlib.metadata import version
from pathlib import Path

from xaibench.board.documents import FORMAT, Document, encode_document, parse_document, validate
from xaibench.board.rescore import Checked
from xaibench.core.errors import InputError
from xaibench.results.records import write_whole

MARKS_FILE = "verified.json"


class Mark(Document):
    name: str
    date: str
    xaibench: str
    fresh_instances: int


class _Marks(Document):
    format: int = FORMAT
    entries: dict[str, Mark]


def read_marks(board: Path) -> dict[str, Mark]:
    path = board / MARKS_FILE
    if not path.exists():
        return {}
    return validate(_Marks, parse_document(path.read_bytes(), path), path).entries


def record_pass(board: Path, checked: Checked, fresh: int) -> None:
    mark = Mark(
        name=checked.entry.name,
        date=datetime.datetime.now(datetime.UTC).date().isoformat(),
        xaibench=version("xaibench"),
        fresh_instances=fresh,
    )
    others = {key: old for key, old in read_marks(board).items() if old.name != mark.name}
    _write(board, others | {checked.digest: mark})


def withdraw(board: Path, checked: Checked) -> None:
    marks = read_marks(board)
    if marks.pop(checked.digest, None):
        _write(board, marks)


def _write(board: Path, marks: dict[str, Mark]) -> None:
    by_name = dict(sorted(marks.items(), key=lambda item: item[1].name))
    try:
        write_whole(board / MARKS_FILE, [encode_document(_Marks(entries=by_name))])
    except OSError as error:
        raise InputError(f"Cannot write {board / MARKS_FILE}: {error.strerror}.") from None
