"""The suites: which spaces a method is scored on, what it is given, and how it is ranked."""

from dataclasses import dataclass, replace

from xaibench.core.model import Access
from xaibench.spaces.registry import STANDARD_FAMILIES
from xaibench.spaces.trained import CREDIT

# What a run is marked as when it has a family that belongs to no suite.
CUSTOM = "custom"


@dataclass(frozen=True)
class Suite:
    """Raise ``revision`` whenever the suite's spaces or scores change.

    Attributes:
        title: A plain name, for readers who do not know the suites.
        access: What a method is given.
        budget_per_dim: The headline budget.
        ranked_by: The score by which tables and the leaderboard order methods.
        credit: Whose data its models were fitted to, if any.
        part_of: The suite that has all its cells, so that it needs no published runs of its own.
    """

    title: str
    summary: str
    revision: int = 1
    families: tuple[str, ...] = STANDARD_FAMILIES
    dims: tuple[int, ...] = (2, 4, 8, 16, 32, 64, 128)
    instances: range = range(20)
    access: Access = "labels"
    budget_per_dim: int = 100
    ranked_by: str = "loss"
    credit: str = ""
    part_of: str | None = None


_STANDARD = Suite(
    "Generated models, labels only", "Generated models that tell a method only each row's label"
)

SUITES = {
    "standard": _STANDARD,
    "soft": Suite(
        "Generated models, with probabilities",
        "The generated models again, now with probabilities and a small budget",
        access="probabilities",
        budget_per_dim=10,
    ),
    "trained": Suite(
        "Trained models",
        "Forests, boosted trees and networks, trained on real data, with probabilities",
        families=("forest", "boosting", "network"),
        access="probabilities",
        ranked_by="regret",
        credit=CREDIT,
    ),
    "gradient": Suite(
        "Trained networks, with gradients",
        "Networks trained on real data, with gradients and a small budget",
        families=("network", "deep"),
        access="gradients",
        budget_per_dim=10,
        ranked_by="regret",
        credit=CREDIT,
    ),
    "quick": replace(
        _STANDARD,
        title="A quick trial",
        summary="A tenth of the standard suite, for trying things out",
        instances=range(2),
        part_of="standard",
    ),
}
