"""The stored form of a run: a row for each cell in ``results.jsonl``, and ``run.json``."""

import json
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal, NotRequired, TypeVar, cast

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from typing_extensions import TypedDict

from xaibench.core.errors import InputError
from xaibench.core.limits import MAX_SEED
from xaibench.core.model import Access
from xaibench.results import format1
from xaibench.results.kinds import RowKind
from xaibench.scoring.scores import SCORES, Score

FORMAT = 2
# The method that joins every run, to show the score of having learned nothing.
REFERENCE = "empty"
# The suite of a run on a user's model. Its one family has the model's name.
MODEL_SUITE = "model"
ROWS_FILE = "results.jsonl"
MANIFEST_FILE = "run.json"

Status = Literal["ok", "error", "timeout", "over-budget", "invalid"]
_Whole = Annotated[int, Field(ge=0, le=MAX_SEED)]
_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Finite = Annotated[float, Field(allow_inf_nan=False)]
_Parsed = TypeVar("_Parsed")


class _Conditions(TypedDict):
    method: str
    kind: RowKind
    suite: str
    revision: _Count
    family: str
    dim: _Count
    instance: _Whole
    seed: _Whole
    budget_per_dim: _Count
    budget: _Count
    access: Access | None
    exact: bool | None
    max_order: _Count
    order: _Count
    status: Status


# A field for each score. Write them with ``score_fields``, and read them with ``scores_of``.
ScoreFields = TypedDict(  # type: ignore[misc]
    "ScoreFields", dict.fromkeys(SCORES, _Finite) | {"first_regret": _Finite | None}
)


class Row(_Conditions, ScoreFields):
    """One cell: one method on one space, with one budget and seed.

    ``access``, ``exact`` and ``first_regret`` are None only where format 1 leaves them unknown.
    """

    queries: _Count
    seconds: _Finite
    clusters: list[str]
    error: NotRequired[str]


def score_fields(score: Score) -> ScoreFields:
    return cast(ScoreFields, score._asdict())


def scores_of(row: Row) -> Score:
    """A row's scores, with NaN for one that is unknown."""
    values = (cast(float | None, row.get(name)) for name in SCORES)
    return Score(*(math.nan if value is None else value for value in values))


class Origin(BaseModel):
    """Where a method or family came from.

    Attributes:
        spec: A built-in name, ``file.py:name`` or ``module:name``; None for a live callable.
        source_hash: Runs that give one name two hashes are never merged.
        arguments: The ``repr`` of each argument that a ``functools.partial`` fixes, by its name or
            its position.
        files: A hash of each of the user's files that it loaded.
        packages: The version of each installed package that it loaded.
        published: For an entry of the leaderboard, whether a rerun has confirmed its answers.
    """

    spec: str | None
    source_hash: str
    arguments: dict[str, str] = {}
    files: dict[str, str] = {}
    packages: dict[str, str] = {}
    published: Literal["verified", "self-reported"] | None = None


class ModelFacts(BaseModel):
    """What a reader must know about a run on a user's model.

    Attributes:
        measured_because: Why the key is measured in steps, as a clause; None if it is exact.
        features: The names of the columns that move, in the order of a cluster's signs.
        fixed_columns: The names of the columns that are held fixed.
        no_flip: The rows that were left out because nothing flips around them.
        with_gaps: The rows that were left out because they lack a value.
    """

    measured_because: str | None = None
    features: list[str] = []
    fixed_columns: list[str] = []
    no_flip: list[int] = []
    with_gaps: list[int] = []

    @property
    def left_out(self) -> list[int]:
        return self.no_flip + self.with_gaps


class Settings(BaseModel):
    """All that decides a run's rows, apart from its methods' and families' code."""

    suite: str
    revision: int
    access: Access
    methods: list[str]
    families: list[str]
    dims: list[int]
    instances: list[int]
    budget_per_dim: list[int]
    seeds: list[int]
    timeout: float

    @property
    def axes(self) -> tuple[Sequence[int | str], ...]:
        """The values of each field of a ``Cell``. The run has every combination."""
        spaces = self.families, self.dims, self.instances
        return *spaces, self.budget_per_dim, self.methods, self.seeds

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))


class Manifest(BaseModel):
    """What the rows beside it came from. Merged runs have no single ``settings``.

    Attributes:
        custom_families: Every family of a run that is on no suite, a user's model included.
        models: The users' models, by the name of their family.
    """

    format: int = FORMAT
    xaibench: str = version("xaibench")
    settings: Settings | None = None
    methods: dict[str, Origin] = {}
    custom_families: dict[str, Origin] = {}
    models: dict[str, ModelFacts] = {}

    @property
    def planned(self) -> int | None:
        """How many cells the finished run has. Rows of a model that were left out have none."""
        if self.settings is None:
            return None
        skipped = {row for model in self.models.values() for row in model.left_out}
        kept = [row for row in self.settings.instances if row not in skipped]
        return self.settings.model_copy(update={"instances": kept}).size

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
_MANIFEST = TypeAdapter(Manifest)
_FIELDS = TypeAdapter(dict[str, Any])


def encode_row(row: Row) -> bytes:
    return json.dumps(row).encode() + b"\n"


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Each row of a file, after the offset at which it starts. Rows of format 1 are upgraded."""
    upgrade = format1.RowUpgrader(lambda: read_manifest(path.parent).model_dump())
    with path.open("rb") as file:
        offset = 0
        for number, line in enumerate(file, 1):
            if line.strip():
                try:
                    yield offset, _parse(_ROW, line, f"Line {number} of {path}", upgrade)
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
    stored = _parse(_FIELDS, content, str(path)).get("format")
    if not isinstance(stored, int):
        raise InputError(f"{path} was not written by xaibench: it states no format.")
    if stored not in (1, FORMAT):
        raise InputError(
            f"{path} has format {stored}, and this release reads up to {FORMAT}: upgrade xaibench."
        )
    return _parse(_MANIFEST, content, str(path), format1.upgrade_manifest)


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_whole(folder / MANIFEST_FILE, [manifest.model_dump_json(indent=2).encode(), b"\n"])


def write_whole(path: Path, chunks: Iterable[bytes]) -> None:
    """Replace a file in one step, so that a kill leaves the old one or the new one."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            file.writelines(chunks)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def holds_rows(folder: Path) -> bool:
    path = folder / ROWS_FILE
    return path.is_file() and path.stat().st_size > 0


def first_fault(error: ValidationError) -> str:
    first = error.errors()[0]
    field, cause = ".".join(map(str, first["loc"])), first["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


def _parse(
    shape: TypeAdapter[_Parsed],
    content: bytes,
    where: str,
    upgrade: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> _Parsed:
    try:
        return shape.validate_python(upgrade(_FIELDS.validate_python(json.loads(content))))
    except ValidationError as error:
        raise InputError(f"{where} is not as xaibench wrote it: {first_fault(error)}.") from None
    except (json.JSONDecodeError, UnicodeError) as error:
        raise InputError(f"{where} is not JSON in UTF-8: {error}.") from None
