"""SmoothGrad (Smilkov et al., 2017), through Captum."""

import torch
from captum.attr import NoiseTunnel, Saliency

from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.sampling import BATCH_VALUES, draw_seed, spread_that_flips
from xaibench.methods.torch_offsets import at_source, model_of_offsets

# The noise is as wide as it takes to flip this share of the samples.
_SHARE_THAT_FLIPS = 0.05


def smoothgrad(problem: Problem) -> Ranking:
    """Follow the mean gradient over Gaussian noise around the source."""
    if not problem.remaining:
        return empty(problem)
    noise = spread_that_flips(problem, _SHARE_THAT_FLIPS)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(draw_seed(problem))
        slopes = NoiseTunnel(Saliency(model_of_offsets(problem))).attribute(
            at_source(problem),
            nt_samples=problem.remaining,
            nt_samples_batch_size=BATCH_VALUES // problem.dim,
            stdevs=noise,
            target=1,
            abs=False,
        )
    return Ranking.from_slopes(problem, slopes.detach().numpy() / problem.scale)
