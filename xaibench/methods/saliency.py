"""Saliency (Simonyan, Vedaldi and Zisserman, 2014), through Captum."""

from captum.attr import Saliency

from xaibench.core.problem import Problem
from xaibench.core.ranking import Ranking
from xaibench.methods.empty import empty
from xaibench.methods.torch_offsets import at_source, model_of_offsets


def saliency(problem: Problem) -> Ranking:
    """Follow the gradient at the source, with its signs. That takes one query."""
    if not problem.remaining:
        return empty(problem)
    slopes = Saliency(model_of_offsets(problem)).attribute(at_source(problem), target=1, abs=False)
    return Ranking.from_slopes(problem, slopes.numpy() / problem.scale)
