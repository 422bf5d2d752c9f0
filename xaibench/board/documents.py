"""Read and write the board's JSON files, which anyone may have edited."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from xaibench.core.errors import InputError
from xaibench.results.records import first_fault

FORMAT = 2


class Rejected(InputError):
    """A file of the board is wrong. The message names the file and the cause."""

    def __init__(self, where: object, cause: str) -> None:
        # Both may quote an entry, whose control characters must not reach a terminal or a CI log.
        text = f"{where}: {cause.rstrip('.')}."[:1000]
        super().__init__("".join(c if c.isprintable() else ascii(c)[1:-1] for c in text))


class Document(BaseModel):
    """Refuses unknown fields, so that an entry cannot award itself ``"verified": true``."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


_Shape = TypeVar("_Shape", bound=Document)


def parse_document(content: bytes, path: Path) -> dict[str, Any]:
    """The fields of a JSON file, in a format that this release reads."""
    try:
        fields = json.loads(content, object_pairs_hook=_without_repeats, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise Rejected(path, f"is not valid JSON: {error}") from None
    if not isinstance(fields, dict) or "format" not in fields:
        raise Rejected(path, 'is not a JSON object with a "format"')
    if (stated := fields["format"]) not in (1, FORMAT):
        raise Rejected(
            path, f"has format {stated!r}, but this xaibench reads up to {FORMAT}: upgrade it"
        )
    return fields


def validate(shape: type[_Shape], fields: dict[str, Any], where: object) -> _Shape:
    try:
        return shape.model_validate(fields)
    except ValidationError as error:
        raise Rejected(where, first_fault(error)) from None


def encode_document(document: Document) -> bytes:
    """The document as ASCII, which survives whatever code page an editor saves it in."""
    return json.dumps(document.model_dump(), indent=2).encode() + b"\n"


def _number(text: str) -> float:
    """JSON tools write 0.0 as 0, and the reverse. Both are read as 0, so that they hash alike."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        # A reviewer would read the first, and a parser the last.
        if key in fields:
            raise ValueError(f"the key {key!r} is repeated")
        fields[key] = value
    return fields
