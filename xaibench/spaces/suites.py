"""The suites: which spaces a method is scored on, and with what budget."""

from dataclasses import dataclass, replace

from xaibench.spaces.registry import STANDARD_FAMILIES

# What a run is marked as when it has a family that belongs to no suite.
CUSTOM = "custom"


@dataclass(frozen=True)
class Suite:
    """Raise ``revision`` whenever the suite's spaces or scores change."""

    summary: str
    revision: int
    families: tuple[str, ...] = STANDARD_FAMILIES
    dims: tuple[int, ...] = (2, 4, 8, 16, 32, 64, 128)
    instances: range = range(20)
    soft: bool = False
    budget_per_dim: int = 100


_STANDARD = Suite("The headline: models that give labels only", revision=1)

SUITES = {
    "standard": _STANDARD,
    "soft": Suite("The same models with probabilities", revision=1, soft=True, budget_per_dim=10),
    "quick": replace(_STANDARD, summary="A tenth of standard", instances=range(2)),
}
