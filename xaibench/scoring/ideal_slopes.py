"""The reference row ``ideal-slopes``: what one vector of slopes can reach, given the key."""

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.core.clusters import directions
from xaibench.core.ranking import Ranking
from xaibench.core.space import Space
from xaibench.scoring.score import score

# In a mean of the true directions, each counts this many times as much as the one before it.
_DECAYS = (0.0, 0.5, 0.8, 1.0)


def ideal_slopes(space: Space) -> Ranking:
    """The best answer that ``Ranking.from_slopes`` gives for a few vectors made from the key.

    The best is the one of least loss, or of least regret where the order is limited, as the suites
    rank. Only a few vectors are tried, so this is no bound: a method can do better on a space.
    """

    def badness(answer: Ranking) -> tuple[float, float]:
        scores = score(space, answer)
        return scores.regret if space.max_order < space.dim else scores.loss, scores.regret

    problem = space.problem(budget=0)
    to_slopes = (1 - 2 * space.label) / space.scale
    answers = dict.fromkeys(Ranking.from_slopes(problem, way * to_slopes) for way in _ways(space))
    return min(answers, key=badness)


def _ways(space: Space) -> list[Floats]:
    """Offsets that lead out of the source's class.

    On a flat boundary, 1 / (flip distance) is linear in a ray's direction. The last two vectors are
    that linear function: fitted to the true rays, and measured along each single feature.
    """
    truth = space.truth()
    rays, nearness = directions(truth.clusters), 1 / space.flip_distance(truth)
    means = [decay ** np.arange(len(rays)) @ rays for decay in _DECAYS]
    fitted = np.linalg.lstsq(rays, nearness, rcond=1e-9)[0]
    singles = np.eye(space.dim, dtype=np.int8)
    up, down = (np.divide(1, space.answer_key.distances(sign * singles)) for sign in (1, -1))
    return [*means, fitted, up - down]
