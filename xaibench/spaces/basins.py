import numpy as np

from xaibench.spaces.radii import Funnels, FunnelsBoundary, draw_centre, draw_weights

_BASINS = 4


class Basins(FunnelsBoundary):
    """Four unlike clusters flip almost equally soon, so one search is not enough."""

    family_id = 3

    def draw_costs(self, stream: np.random.RandomState) -> Funnels:
        centres = np.array([draw_centre(stream, self.dim) for _ in range(_BASINS)])
        weights = draw_weights(stream, _BASINS, self.dim)
        return Funnels(centres, weights, stream.uniform(0, 0.15, _BASINS))
