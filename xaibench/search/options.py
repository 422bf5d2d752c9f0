"""What a caller may ask of the search, beyond what the problem says."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    """The defaults are those of the benchmark. All but the first concern only the local search.

    Attributes:
        max_calls: The most batches of rows to send to the model.
        model_pairs: Whether to look for pairs of features that interact when descents stall. That
            takes a few hundred calls.
        restart_until_stale: Whether to go on restarting for as long as that finds new optima,
            before the best one is polished. Otherwise it is polished after each batch of restarts.
        probability_passes: How often rays are compared by their probability before any is
            bisected. Each pass compares them at the nearest distance found so far.
    """

    max_calls: float = math.inf
    model_pairs: bool = True
    restart_until_stale: bool = True
    probability_passes: int = 1


BENCHMARK = Options()


def few_calls(max_calls: int) -> Options:
    """The options for a model to which each call is slow, however few rows it carries."""
    return Options(max_calls, model_pairs=False, restart_until_stale=False, probability_passes=3)
