"""The model behind the table of Kelly and Jiang (2023), and the key that it was scored against."""

import heapq
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from xaibench.core.arrays import Booleans, Clusters, Floats, read_only
from xaibench.core.errors import InputError
from xaibench.core.limits import MAX_VALUES, check_k
from xaibench.core.problem import DEFAULT_K
from xaibench.core.ranking import Ranking
from xaibench.core.space import BACKGROUND_ROWS, Space
from xaibench.spaces.generated import instance_stream
from xaibench.spaces.radii import Funnels, draw_centre

LEAST_RADIUS = 30.0
# The data are uniform on [−DATA_RANGE, DATA_RANGE] in every feature.
DATA_RANGE = 500.0


class Published(Space):
    """A funnel at the origin: radius(c) = 30·(1 + 10·Σ wᵢ·|cᵢ − plantedᵢ| / max w).

    Attributes:
        planted: The nearest cluster.
        weights: The odd numbers from 1 to 2d − 1, shuffled.
    """

    def __init__(self, dim: int, instance: int, soft: bool = False) -> None:
        self.instance = instance
        self.soft = soft
        # The authors seed with a plain number, which NumPy takes only up to 32 bits.
        stream = np.random.RandomState(instance) if instance < 2**32 else instance_stream(instance)
        self._stream = stream
        self.planted: Clusters = read_only(draw_centre(stream, dim))
        self.weights: Floats = read_only(stream.permutation(np.arange(1.0, 2 * dim, 2)))
        self._slope = LEAST_RADIUS / ((2 * dim - 1) / 10)
        # The weights add up to d², and no feature is more than two steps from the planted cluster.
        farthest = LEAST_RADIUS + 2 * dim**2 * self._slope
        super().__init__(np.zeros(dim), max_distance=farthest)

        # Costs are whole numbers, so clusters that tie do so to the last bit.
        centre, weights = self.planted[None], self.weights[None]
        self.costs = Funnels(centre, weights, np.zeros(1))
        self._radii = Funnels(centre, self._slope * weights, np.array([LEAST_RADIUS]))
        self._frame = np.array([self.source, self.scale])

    @property
    def kernel_arguments(self) -> tuple[Floats, Floats, Floats]:
        """What ``funnel_margins`` takes after the rows, for a compiled search to query with."""
        return self._frame, self._radii.tables, self._radii.floors

    def margins(self, rows: Floats) -> Floats:
        return self._radii.margins(rows, self._frame)

    def flips(self, offsets: Floats) -> Booleans:
        return self.predict(offsets).astype(np.bool_)

    def ray_distances(self, clusters: Clusters) -> Floats:
        return LEAST_RADIUS + self.costs(clusters) * self._slope

    def nearest(self, k: int) -> Clusters:
        return self.costs.nearest(k)

    @cached_property
    def background(self) -> Floats:
        """Unlabelled rows, uniform on [−500, 500] in every feature."""
        return read_only(self._stream.uniform(-DATA_RANGE, DATA_RANGE, (BACKGROUND_ROWS, self.dim)))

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
        return f"Published(dim={self.dim}, instance={self.instance}, soft={self.soft})"


@dataclass(order=True, slots=True)
class _Waiting:
    """A heap entry with no tie-breaker: the key depends on where ``heapq`` leaves equal ones."""

    priority: float
    cluster: bytes = field(compare=False)
