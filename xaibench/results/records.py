"""The stored form of a run: a row for each cell in ``results.jsonl``, and ``run.json``."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from xaibench.core.errors import InputError
from xaibench.core.limits import MAX_SEED

FORMAT = 1
# The method that joins every run, to show the score of having learned nothing.
REFERENCE = "empty"
ROWS_FILE = "results.jsonl"
MANIFEST_FILE = "run.json"

Status = Literal["ok", "error", "timeout", "over-budget", "invalid"]
_Whole = Annotated[int, Field(ge=0, le=MAX_SEED)]
_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Finite = Annotated[float, Field(allow_inf_nan=False)]
_Parsed = TypeVar("_Parsed")


class Row(TypedDict):
    """One cell: one method on one space, with one budget and seed."""

    method: str
    suite: str
    revision: _Count
    family: str
    dim: _Count
    instance: _Whole
    seed: _Whole
    budget_per_dim: _Count
    budget: _Count
    order: _Count
    status: Status
    loss: _Finite
    precision: _Finite
    regret: _Finite
    queries: _Count
    seconds: _Finite
    clusters: list[str]
    error: NotRequired[str]


class Origin(BaseModel):
    """Where a method or family came from. The fields are those of ``Plugin``."""

    spec: str | None
    source_hash: str


class Settings(BaseModel):
    """All that decides a run's rows, apart from its methods' and families' code."""

    suite: str
    revision: int
    soft: bool
    methods: list[str]
    families: list[str]
    dims: list[int]
    instances: list[int]
    budget_per_dim: list[int]
    seed: int
    timeout: float

    @property
    def axes(self) -> tuple[Sequence[int | str], ...]:
        """The values of each field of a ``Cell``. The run has every combination."""
        return self.families, self.dims, self.instances, self.budget_per_dim, self.methods

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))


class Manifest(BaseModel):
    """What the rows beside it came from. Merged runs have no single ``settings``."""

    format: int = FORMAT
    xaibench: str = version("xaibench")
    settings: Settings | None = None
    methods: dict[str, Origin] = {}
    custom_families: dict[str, Origin] = {}

    def conflicts(self, other: "Manifest") -> list[str]:
        """The names that stand for different code in the two."""
        pairs = (self.methods, other.methods), (self.custom_families, other.custom_families)
        return [
            name
            for ours, theirs in pairs
            for name in ours
            if name in theirs and ours[name].source_hash != theirs[name].source_hash
        ]


_ROW = TypeAdapter(Row)


def encode_row(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Each row of a file, after the offset at which it starts."""
    with path.open("rb") as file:
        offset = 0
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    yield offset, _parse(_ROW, line, f"Line {number} of {path}")
                except InputError:
                    # A run that was killed as it wrote leaves half of a last line.
                    if line.endswith((b"\n", b"\r", b"}")) or not line.startswith(b"{"):
                        raise
            offset += len(line)


def read_manifest(folder: Path) -> Manifest:
    """A folder's manifest. Rows that were copied without one are still readable."""
    path = folder / MANIFEST_FILE
    if not path.exists():
        return Manifest()
    content = path.read_bytes()
    stored = _parse(TypeAdapter(dict[str, Any]), content, str(path)).get("format")
    if stored != FORMAT:
        raise InputError(
            f"{path} has format {stored!r}, and this release reads {FORMAT}: upgrade xaibench."
        )
    return _parse(TypeAdapter(Manifest), content, str(path))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_whole(folder / MANIFEST_FILE, [manifest.model_dump_json(indent=2).encode(), b"\n"])


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step, so that a kill leaves the old one or the new one."""
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.writelines(chunks)
    draft.replace(path)


def holds_rows(folder: Path) -> bool:
    path = folder / ROWS_FILE
    return path.is_file() and path.stat().st_size > 0


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


def _parse(shape: TypeAdapter[_Parsed], content: bytes, where: str) -> _Parsed:
    try:
        return shape.validate_python(json.loads(content))
    except ValidationError as error:
        raise InputError(f"{where} is not as xaibench wrote it: {first_fault(error)}.") from None
    except ValueError as error:
        raise InputError(f"{where} is not JSON in UTF-8: {error}.") from None
