"""What a row says about its method: its kind, or that it is a reference."""

from typing import Literal, TypeAlias

from xaibench.core.kinds import Kind
from xaibench.methods.registry import METHODS

# A reference is shown and never ranked. None is for a method that has not stated its kind.
RowKind: TypeAlias = Kind | Literal["reference"] | None

# The references that bear on one kind alone. The others stand beside every kind.
_BESIDE: dict[str, Kind] = {"ideal-slopes": "attribution"}


def built_in_kind(spec: str | None) -> RowKind:
    """The kind that the rows of a built-in method have, or None if ``spec`` names no built-in."""
    return (METHODS[spec].kind or "reference") if spec in METHODS else None


def shown_with(chosen: Kind, method: str, kind: RowKind) -> bool:
    """Whether a method of some kind belongs in a table that ranks within the chosen kind."""
    return (_BESIDE.get(method, chosen) if kind == "reference" else kind) == chosen
