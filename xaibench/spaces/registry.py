"""The families by name."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from xaibench.core.errors import InputError, check_choice
from xaibench.core.limits import check_dim, check_instance
from xaibench.core.model import Access, covers
from xaibench.core.space import Space
from xaibench.spaces.basins import Basins
from xaibench.spaces.coupled import Coupled
from xaibench.spaces.funnel import Funnel
from xaibench.spaces.generated import Boundary, GeneratedSpace
from xaibench.spaces.plane import Plane
from xaibench.spaces.published import Published
from xaibench.spaces.sparse import Sparse
from xaibench.spaces.sphere import Sphere
from xaibench.spaces.trained import TRAINED_DIMS, TrainedSpace


class Family(NamedTuple):
    """A kind of space.

    Attributes:
        build: Makes the space of a dimension and an instance, with that level of access.
        access: The most that its models can give.
        dims: The dimensions that it has, or None if it has all.
    """

    summary: str
    build: Callable[[int, int, Access], Space]
    access: Access = "probabilities"
    dims: tuple[int, ...] | None = None


def _generated(boundary: type[Boundary], access: Access = "probabilities") -> Family:
    return Family(str(boundary.__doc__).rstrip("."), partial(GeneratedSpace, boundary), access)


def _trained(name: str, summary: str, access: Access = "probabilities") -> Family:
    return Family(summary, partial(TrainedSpace, name), access, TRAINED_DIMS)


FAMILIES = {
    "funnel": _generated(Funnel),
    "sparse": _generated(Sparse),
    "basins": _generated(Basins),
    "coupled": _generated(Coupled),
    "plane": _generated(Plane, "gradients"),
    "sphere": _generated(Sphere, "gradients"),
    "published": Family("The poster's own model: a funnel at the origin", Published),
    "forest": _trained("forest", "A random forest of 50 trees, trained on real data"),
    "boosting": _trained("boosting", "100 boosted trees, trained on real data"),
    "network": _trained("network", "A ReLU network with two hidden layers", "gradients"),
    "deep": _trained("deep", "A ReLU network with four hidden layers", "gradients"),
}
STANDARD_FAMILIES = ("funnel", "sparse", "basins", "coupled", "plane", "sphere")


def make_space(
    family: str, dim: int, instance: int = 0, *, soft: bool = False, gradients: bool = False
) -> Space:
    """Build one space. The same arguments always give the same space.

    Args:
        family: A name that ``xaibench list`` shows, such as ``"funnel"`` or ``"forest"``.
        dim: The number of features. The trained families have 2, 4, 8, 16, 32, 64 and 128.
        instance: Which of the family's spaces. The suites use 0 to 19.
        soft: Give probabilities. The labels stay the same.
        gradients: Give gradients and probabilities, as ``network``, ``deep``, ``plane`` and
            ``sphere`` can.

    Example:
        >>> xb.make_space("funnel", dim=8, instance=1000)
        Funnel(dim=8, instance=1000, access='labels')
    """
    access: Access = "gradients" if gradients else "probabilities" if soft else "labels"
    return build_space(family, dim, instance, access)


def build_space(family: str, dim: int, instance: int, access: Access) -> Space:
    """``make_space``, with the level of access that a suite or a stored row names."""
    check_family(family, dim, access)
    return FAMILIES[family].build(int(dim), check_instance(instance), access)


def check_family(family: str, dim: int, access: Access) -> None:
    """Refuse a space that does not exist, without building it."""
    check_choice("family", family, FAMILIES)
    dim, dims = check_dim(dim), FAMILIES[family].dims
    if dims and dim not in dims:
        listed = ", ".join(map(str, dims))
        raise InputError(f"The family {family} has models at d = {listed}, but not at {dim}.")
    if not covers(FAMILIES[family].access, access):
        able = ", ".join(name for name, other in FAMILIES.items() if covers(other.access, access))
        raise InputError(f"The family {family} has no {access}: choose from {able}.")
