import numpy as np

from xaibench.spaces.radii import Funnels, FunnelsBoundary, draw_centre, draw_weights


class Funnel(FunnelsBoundary):
    """One cluster flips soonest, and the less another is like it, the later it flips."""

    family_id = 1

    def draw_costs(self, stream: np.random.RandomState) -> Funnels:
        centre = draw_centre(stream, self.dim)
        return Funnels(centre[None], draw_weights(stream, 1, self.dim), np.zeros(1))
