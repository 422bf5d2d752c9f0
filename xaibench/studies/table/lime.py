"""LIME as the poster's authors ran it: default settings, and single features as the answer."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from lime.lime_tabular import LimeTabularExplainer

from xaibench.core.arrays import Floats, Integers
from xaibench.core.ranking import Ranking
from xaibench.spaces.published import DATA_RANGE, Published

# lime adds this to each bin's spread.
_LEAST_SPREAD = 1e-11


def published_lime(
    space: Published, training_rows: int, rng: np.random.Generator
) -> tuple[Ranking, Integers]:
    """All d features as clusters, by falling |weight|, and the labels of the rows LIME queried."""
    seed = int(rng.integers(2**32))
    columns = (rng.uniform(-DATA_RANGE, DATA_RANGE, training_rows) for _ in range(space.dim))
    # Given the statistics, lime reads nothing but the width from its training data.
    explainer = LimeTabularExplainer(
        space.background, training_data_stats=quartile_statistics(columns), random_state=seed
    )
    labels = []

    def model(rows: Floats) -> Floats:
        labels.append(space.predict(rows))
        return np.eye(2)[labels[-1]]

    weights = explainer.explain_instance(space.source, model, num_features=space.dim).local_exp[1]
    features = [feature for feature, _ in weights]
    return Ranking(np.eye(space.dim, dtype=np.int8)[features]), np.concatenate(labels)


def quartile_statistics(columns: Iterable[Floats]) -> dict[str, dict[int, Any]]:
    """What lime would learn from its training data, without ever holding more than one column."""
    statistics: dict[str, dict[int, Any]] = {}
    for feature, column in enumerate(columns):
        values = np.sort(column)
        places = np.array([0.25, 0.5, 0.75]) * (len(values) - 1)
        below = places.astype(int)
        edges = values[below] + (places - below) * (values[below + 1] - values[below])
        bins = np.split(values, np.searchsorted(values, edges, side="right"))
        described = {
            "bins": edges,
            "means": [part.mean() for part in bins],
            "stds": [part.std() + _LEAST_SPREAD for part in bins],
            "mins": [values[0], *edges],
            "maxs": [*edges, values[-1]],
            "feature_values": list(range(len(bins))),
            "feature_frequencies": [len(part) for part in bins],
        }
        for name, value in described.items():
            statistics.setdefault(name, {})[feature] = value
    return statistics
