import numpy as np

from xaibench.spaces.radii import Funnels, FunnelsBoundary, draw_weights

_MAX_ORDER = 8


class Sparse(FunnelsBoundary):
    """A funnel around a 1-way to 8-way interaction, among features that should stay still."""

    family_id = 2

    def draw_costs(self, stream: np.random.RandomState) -> Funnels:
        order = 1 + self.instance % min(_MAX_ORDER, self.dim)
        centre = np.zeros(self.dim, dtype=np.int8)
        centre[stream.permutation(self.dim)[:order]] = stream.choice([-1, 1], order)
        return Funnels(centre[None], draw_weights(stream, 1, self.dim), np.zeros(1))
