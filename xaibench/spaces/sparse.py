import numpy as np

from xaibench.spaces.radii import Funnels, FunnelsBoundary, draw_weights

_MAX_ORDER = 8


class Sparse(FunnelsBoundary):
    """As funnel, but the best cluster moves only 1 to 8 features."""

    family_id = 2

    def draw_costs(self, stream: np.random.RandomState) -> Funnels:
        order = 1 + self.instance % min(_MAX_ORDER, self.dim)
        centre = np.zeros(self.dim, dtype=np.int8)
        centre[stream.permutation(self.dim)[:order]] = stream.choice([-1, 1], order)
        return Funnels(centre[None], draw_weights(stream, 1, self.dim), np.zeros(1))
