"""The families by name."""

from collections.abc import Callable

from xaibench.core.errors import check_choice
from xaibench.core.limits import check_dim, check_instance
from xaibench.core.space import Space
from xaibench.spaces.basins import Basins
from xaibench.spaces.coupled import Coupled
from xaibench.spaces.funnel import Funnel
from xaibench.spaces.plane import Plane
from xaibench.spaces.published import Published
from xaibench.spaces.sparse import Sparse
from xaibench.spaces.sphere import Sphere

FAMILIES: dict[str, Callable[[int, int, bool], Space]] = {
    "funnel": Funnel,
    "sparse": Sparse,
    "basins": Basins,
    "coupled": Coupled,
    "plane": Plane,
    "sphere": Sphere,
    "published": Published,
}
STANDARD_FAMILIES = ("funnel", "sparse", "basins", "coupled", "plane", "sphere")


def make_space(family: str, dim: int, instance: int = 0, *, soft: bool = False) -> Space:
    """Build one space. The same arguments always give the same space.

    A soft space has the same labels, and probabilities that rise smoothly across the boundary.
    """
    check_choice("family", family, FAMILIES)
    return FAMILIES[family](check_dim(dim), check_instance(instance), bool(soft))
