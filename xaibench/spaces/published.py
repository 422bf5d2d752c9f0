"""The model behind the table of Kelly and Jiang (2023), and the key that it was scored against."""

import heapq
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from xaibench.core.arrays import Clusters, Floats, read_only
from xaibench.core.errors import InputError
from xaibench.core.limits import BACKGROUND_ROWS, DEFAULT_K, MAX_VALUES, check_k
from xaibench.core.model import Access
from xaibench.core.ranking import Ranking
from xaibench.core.space import Space
from xaibench.spaces.generated import Boundary, instance_streams
from xaibench.spaces.radii import Funnels, draw_centre

LEAST_RADIUS = 30.0
# The data are uniform on [−DATA_RANGE, DATA_RANGE] in every feature.
DATA_RANGE = 500.0


class _PosterFunnel(Boundary):
    """A funnel at the origin: radius(c) = 30·(1 + 10·Σ wᵢ·|cᵢ − plantedᵢ| / max w)."""

    def draw(self, stream: np.random.RandomState) -> None:
        centre = draw_centre(stream, self.dim)[None]
        weights = stream.permutation(np.arange(1.0, 2 * self.dim, 2))[None]
        self.slope = LEAST_RADIUS / ((2 * self.dim - 1) / 10)
        # Costs are whole numbers, so clusters that tie do so to the last bit.
        self.costs = Funnels(centre, weights, np.zeros(1))
        self.radii = Funnels(centre, self.slope * weights, np.array([LEAST_RADIUS]))

    def margins(self, rows: Floats) -> Floats:
        return self.radii.margins(rows, self.frame)

    def distances(self, clusters: Clusters) -> Floats:
        distances: Floats = LEAST_RADIUS + self.costs(clusters) * self.slope
        return distances

    def nearest(self, k: int) -> Clusters:
        return self.costs.nearest(k)


class Published(Space):
    """The poster's model. Its background is uniform on [−500, 500] in every feature.

    Attributes:
        planted: The nearest cluster.
        weights: The odd numbers from 1 to 2d − 1, shuffled.
    """

    def __init__(self, dim: int, instance: int, access: Access = "labels") -> None:
        self.instance = instance
        seen, hidden = instance_streams(instance)
        self._funnel = _PosterFunnel(np.array([np.zeros(dim), np.ones(dim)]), instance, hidden)
        self.costs, self._slope = self._funnel.costs, self._funnel.slope
        self.planted: Clusters = read_only(self.costs.centres[0])
        self.weights: Floats = read_only(self.costs.weights[0])
        super().__init__(
            np.zeros(dim),
            # The weights add up to d², and no feature is over two steps from the planted cluster.
            max_distance=LEAST_RADIUS + 2 * dim**2 * self._slope,
            black_box=self._funnel.model(label=0).limited_to(access),
            answer_key=self._funnel.key(),
            make_background=partial(_uniform_rows, seen, dim),
        )

    @property
    def kernel_arguments(self) -> tuple[Floats, Floats, Floats]:
        """What ``funnel_margins`` takes after the rows, for a compiled search to query with."""
        return self._funnel.frame, self._funnel.radii.tables, self._funnel.radii.floors

    def published_key(self, k: int = DEFAULT_K) -> Ranking:
        """The ranking that the poster's table is scored against. It is not ``truth``.

        It is a best-first walk from the planted cluster, in which a cluster first reached by a
        step down waits at twice its radius.
        """
        k = check_k(k)
        if k * self.dim**2 > MAX_VALUES:
            raise InputError(
                f"At d = {self.dim:,} the published key is limited to "
                f"k ≤ {MAX_VALUES // self.dim**2:,}, not {k:,}."
            )
        key: dict[bytes, Clusters] = {}
        seen = {bytes(self.dim)}
        heap = [_Waiting(LEAST_RADIUS, self.planted.tobytes())]
        while heap and len(key) < k:
            name = heapq.heappop(heap).cluster
            if name in key:
                continue
            key[name] = cluster = np.frombuffer(name, dtype=np.int8)
            for neighbour in self._neighbours(cluster):
                if neighbour.cluster not in seen:
                    seen.add(neighbour.cluster)
                    heapq.heappush(heap, neighbour)
        return Ranking(list(key.values()))

    def _neighbours(self, cluster: Clusters) -> list["_Waiting"]:
        """Feature by feature, a step up and then a step down, at the key's priorities."""
        cost = self.costs(cluster[None])[0]
        neighbours = []
        for feature, sign in enumerate(cluster):
            planted, weight = self.planted[feature], self.weights[feature]
            for moved_sign, factor in ((sign + 1, 1), (sign - 1, 2)):
                if abs(moved_sign) <= 1:
                    moved = cluster.copy()
                    moved[feature] = moved_sign
                    moved_cost = cost + weight * (abs(moved_sign - planted) - abs(sign - planted))
                    radius = LEAST_RADIUS + moved_cost * self._slope
                    neighbours.append(_Waiting(factor * radius, moved.tobytes()))
        return neighbours

    def __repr__(self) -> str:
        return f"Published(dim={self.dim}, instance={self.instance}, access={self.access!r})"


def _uniform_rows(stream: np.random.RandomState, dim: int) -> Floats:
    return stream.uniform(-DATA_RANGE, DATA_RANGE, (BACKGROUND_ROWS, dim))


@dataclass(order=True, slots=True)
class _Waiting:
    """A heap entry with no tie-breaker: the key depends on where ``heapq`` leaves equal ones."""

    priority: float
    cluster: bytes = field(compare=False)
