"""A run's answers: gzipped JSON lines, one for each cell. They hold no score to take on trust."""

import gzip
import io
import itertools
import json
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from xaibench.board.documents import Rejected
from xaibench.results.records import Row, Status, first_fault
from xaibench.spaces.suites import SUITES, Suite

# A run of the standard suite takes 0.4 MB.
MAX_ANSWER_BYTES = 4 * 2**20

SpaceKey: TypeAlias = tuple[str, int, int]


@with_config(ConfigDict(extra="forbid", strict=True, allow_inf_nan=False))
class Answer(TypedDict):
    family: str
    dim: int
    instance: int
    status: Status
    queries: Annotated[int, Field(ge=0)]
    seconds: Annotated[float, Field(ge=0, le=1e7)]
    clusters: list[str]


_ANSWER = TypeAdapter(Answer)


def spaces_of(suite: Suite) -> list[SpaceKey]:
    return list(itertools.product(suite.families, suite.dims, suite.instances))


def space_of(cell: Answer | Row) -> SpaceKey:
    return cell["family"], cell["dim"], cell["instance"]


def describe_space(space: SpaceKey) -> str:
    return "{}, d = {}, instance {}".format(*space)


def encode_answers(rows: Iterable[Row]) -> bytes:
    """The rows as answers. Tracebacks are left out, as they hold the submitter's paths."""
    answers = (
        Answer(
            family=row["family"],
            dim=row["dim"],
            instance=row["instance"],
            status=row["status"],
            queries=row["queries"],
            seconds=float(f"{row['seconds']:.3g}"),
            clusters=row["clusters"],
        )
        for row in rows
    )
    return "".join(json.dumps(answer, separators=(",", ":")) + "\n" for answer in answers).encode()


def decode_answers(content: bytes, suite: str, path: Path) -> list[Answer]:
    """The answers in the order of ``spaces_of``, if there is exactly one for each space."""
    found: dict[SpaceKey, Answer | None] = dict.fromkeys(spaces_of(SUITES[suite]))
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            answer = _ANSWER.validate_json(line)
        except ValidationError as error:
            raise Rejected(path, f"line {number}: {first_fault(error)}") from None
        if (space := space_of(answer)) not in found:
            raise Rejected(path, f"the cell {describe_space(space)} is not in the {suite} suite")
        if found[space]:
            raise Rejected(path, f"the cell {describe_space(space)} is repeated")
        found[space] = answer
    if missing := [space for space, answer in found.items() if not answer]:
        raise Rejected(
            path,
            f"is partial: {len(missing):,} of the {len(found):,} cells of {suite} are missing, "
            f"first {describe_space(missing[0])}",
        )
    return list(filter(None, found.values()))


def compress(content: bytes) -> bytes:
    return gzip.compress(content, mtime=0)


def decompress(packed: bytes, path: Path) -> bytes:
    try:
        content = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(MAX_ANSWER_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise Rejected(path, f"is not a whole gzip file: {error}") from None
    if len(content) > MAX_ANSWER_BYTES:
        raise Rejected(path, f"is past the limit of {MAX_ANSWER_BYTES:,} bytes once decompressed")
    return content
