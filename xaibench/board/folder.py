"""An entry's folder: read whole and within limits, hashed, and written in one step.

Nothing here runs an entry's code.
"""

import contextlib
import hashlib
import json
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from xaibench.board.answers import MAX_ANSWER_BYTES, Answer, compress, decode_answers, decompress
from xaibench.board.documents import Rejected, encode_document, parse_document, validate
from xaibench.board.entry import Entry, Track, TrackKey, folded
from xaibench.board.format1 import marked_files, upgrade_entry
from xaibench.core.errors import InputError, check_choice

ENTRY_FILE = "entry.json"
SOURCE_FOLDER = "source"
LOCK_FILE = ".lock"
MAX_ENTRY_BYTES = 256 * 2**10
MAX_SOURCE_BYTES = 8 * 2**20
MAX_PATHS = 256
# What Python and file managers leave in folders. It is never hashed, copied or run.
_LITTER = ("__pycache__", ".DS_Store", "Thumbs.db", "desktop.ini")

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Stored:
    """An entry with its files.

    Attributes:
        answers: Each run's answers, decompressed, by track.
        source: The files of the ``source`` folder, by path within it.
        format_1_digest: The hash of the whole entry that format 1 marked; None for format 2.
    """

    folder: Path
    entry: Entry
    answers: Mapping[TrackKey, bytes]
    source: Files
    format_1_digest: str | None

    @cached_property
    def digests(self) -> dict[TrackKey, str]:
        """For each run, a hash of all that its mark vouches for: who, which code, which answers.

        Line endings, JSON layout and compression do not affect it, and nor do the other runs.
        """
        entry = self.entry
        identity = [entry.name, entry.author, entry.method.model_dump(), _digest(self.source)]
        return {
            run.track: _digest(
                {
                    "run": json.dumps(
                        [*identity, run.track, run.revision], sort_keys=True
                    ).encode(),
                    "answers": self.answers[run.track],
                }
            )
            for run in entry.runs
        }

    def answers_of(self, run: Track) -> list[Answer]:
        """A run's answers, in the order of its suite's spaces."""
        return decode_answers(self.answers[run.track], run.suite, answers_path(self.folder, run))

    @property
    def source_is_edited(self) -> bool:
        """Whether the ``source`` folder differs from the code that gave the answers."""
        code = self.entry.method
        return code.origin == "source" and code.version != source_version(self.source)


def answers_path(folder: Path, run: Track) -> Path:
    return folder / "answers" / f"{run.suite}-{run.budget_per_dim}.jsonl.gz"


def entry_folders(board: Path, names: Iterable[str] = ()) -> list[Path]:
    """The folders of the named entries, or of all."""
    if not (board / "entries").is_dir():
        raise InputError(
            f"There is no folder {board / 'entries'}: give the board as --board, or make an entry "
            "with xaibench submit."
        )
    found = {
        path.name: path
        for path in sorted((board / "entries").iterdir())
        if path.name not in (*_LITTER, ".gitkeep")
    }
    for name in (chosen := list(dict.fromkeys(names))):
        check_choice("entry", name, found)
    return [found[name] for name in chosen or found]


def check_distinct(folder: Path) -> None:
    for other in folder.parent.glob("*"):
        if other.name != folder.name and folded(other.name) == folded(folder.name):
            raise Rejected(folder, f"its name is too like that of the entry {other.name!r}")


def read_entry(folder: Path) -> Stored:
    """Read an entry of either format, or raise ``Rejected``."""
    try:
        return _read_entry(folder)
    except OSError as error:
        raise Rejected(error.filename or folder, f"cannot be read: {error.strerror}") from None


def _read_entry(folder: Path) -> Stored:
    files = set(files_in(folder))
    path = folder / ENTRY_FILE
    fields = parse_document(read_limited(path, MAX_ENTRY_BYTES), path)
    is_format_1 = fields["format"] == 1
    entry = validate(Entry, upgrade_entry(fields, path) if is_format_1 else fields, path)
    if entry.name != folder.name:
        raise Rejected(path, f"names the entry {entry.name!r}, which is not its folder's name")
    if not entry.runs:
        raise Rejected(path, "lists no run")

    packed = {run.track: answers_path(folder, run) for run in entry.runs}
    root = folder / SOURCE_FOLDER
    code = {file for file in files if entry.method.origin == "source" and root in file.parents}
    if strays := files - code - {path, *packed.values()}:
        raise Rejected(
            min(strays), f"is not a file that {ENTRY_FILE} accounts for: move it out of the entry"
        )
    answers = {
        track: decompress(read_limited(file, MAX_ANSWER_BYTES), file)
        for track, file in packed.items()
    }
    source = read_source(root, code)
    whole = _digest(marked_files(fields, answers, source)) if is_format_1 else None
    return Stored(folder, entry, answers, source, whole)


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below a folder. Links are refused, as they could point at a reviewer's files."""
    if folder.is_symlink() or not folder.is_dir():
        raise Rejected(folder, "is not a plain folder")
    paths = sorted(folder.iterdir())
    for path in paths:
        if len(paths) > MAX_PATHS:
            raise Rejected(folder, f"is past the limit of {MAX_PATHS} files and folders")
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise Rejected(path, "is a link or a special file, which an entry cannot hold")
        if path.name in _LITTER:
            continue
        if path.is_dir():
            paths += sorted(path.iterdir())
        else:
            yield path


def read_limited(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise Rejected(path, f"is past the limit of {limit:,} bytes")
    return content


def read_source(root: Path, paths: Iterable[Path]) -> Files:
    """Files by their path from ``root``, with LF line endings and no byte-order mark in text."""
    source, size = {}, 0
    for path in sorted(set(paths)):
        size += path.stat().st_size
        if size > MAX_SOURCE_BYTES:
            raise Rejected(path, f"takes the source past the limit of {MAX_SOURCE_BYTES:,} bytes")
        content = path.read_bytes()
        if b"\0" not in content:
            with contextlib.suppress(UnicodeDecodeError):
                content = re.sub(r"(?<!\r)\r+\n", "\n", content.decode("utf-8-sig")).encode()
        source[path.relative_to(root).as_posix()] = content
    return source


def source_version(source: Files) -> str:
    return _digest(source)[:12]


def write_files(root: Path, files: Files) -> None:
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)


@contextlib.contextmanager
def changing(board: Path) -> Iterator[None]:
    """Keep other processes from changing a board, from reading it until writing it back."""
    try:
        with FileLock(board / LOCK_FILE):
            yield
    except OSError as error:
        raise InputError(f"Cannot write in {board}: {error.strerror}.") from None


def write_entry(
    folder: Path, entry: Entry, answers: Mapping[TrackKey, bytes], source: Files
) -> None:
    """Write an entry aside, and put it in the folder's place only once it reads back."""
    files = {str(answers_path(Path(), run)): compress(answers[run.track]) for run in entry.runs}
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parents[1]) as scratch:
        draft, old = Path(scratch, "new", entry.name), Path(scratch, "old")
        write_files(draft, files | {ENTRY_FILE: encode_document(entry)})
        write_files(draft / SOURCE_FOLDER, source)
        read_entry(draft)
        try:
            if folder.exists():
                folder.rename(old)
            draft.rename(folder)
        finally:
            if old.exists() and not folder.exists():
                old.rename(folder)


def _digest(files: Files) -> str:
    hashes = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    return hashlib.sha256(json.dumps(hashes, sort_keys=True).encode()).hexdigest()
