import numpy as np
import pandas as pd

from xaibench.results.standing import Standing
from xaibench.scoring.intervals import Spaces

SPACES = Spaces(pd.DataFrame({"family": "a", "dim": 2, "instance": range(60)}))


def test_pairing_finds_a_small_steady_lead_but_no_noisy_one():
    rng = np.random.default_rng(3)
    base, noise = rng.random(60), rng.normal(size=60)
    noisy = base + 0.005 + 0.2 * (noise - noise.mean())
    values = np.column_stack([base + 0.01, noisy, base, 0 * base, base, base * np.nan])
    standing = Standing(SPACES, values, "loss", [True, True, True, False, True, True])
    assert standing.order.tolist() == [2, 4, 1, 0]
    assert standing.ranks.tolist() == [1, 1, 3, 4]
    assert standing.close.tolist() == [2, 4, 1]
    assert standing.level.tolist() == [2, 4, 1]
    assert Standing(SPACES, values[:, :3], "precision", [True] * 3).order.tolist() == [0, 1, 2]


def test_references_alone_have_no_standing():
    standing = Standing(SPACES, np.ones((60, 2)), "loss", [False, False])
    assert (len(standing.order), len(standing.close), len(standing.level)) == (0, 0, 0)
