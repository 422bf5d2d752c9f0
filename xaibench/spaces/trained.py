"""The trained families: frozen models of real data, each with an exact key.

``scripts/make_trained.py`` wrote the folder ``frozen``, whose README credits the data.
"""

import itertools
from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from typing import Any

import numpy as np

from xaibench.core.arrays import Clusters
from xaibench.core.key import Key
from xaibench.core.limits import DEFAULT_K
from xaibench.core.model import Access
from xaibench.core.space import Space, default_max_distance
from xaibench.models.classifier import Classifier, two_class_model
from xaibench.models.exact_key import ExactKey, clusters_of
from xaibench.models.network import Network
from xaibench.models.trees import Trees
from xaibench.spaces.generated import instance_streams

TRAINED_DIMS = (2, 4, 8, 16, 32, 64, 128)
MAX_ORDER = 3
PUBLIC_INSTANCES = range(20)
FAMILY_IDS = {"forest": 7, "boosting": 8, "network": 9, "deep": 10}
CREDIT = (
    "The trained models were fitted to data of the UCI Machine Learning Repository (CC BY 4.0): "
    "Connectionist Bench, Vowel Recognition (Deterding, Niranjan and Robinson; 10.24432/C58P4S), "
    "Letter Recognition (Slate, 1991; 10.24432/C5ZP40), Ionosphere (Sigillito, Wing, Hutton and "
    "Baker, 1989; 10.24432/C5W01B) and Musk, Version 1 (Chapman and Jain, 1994; 10.24432/C5ZK5B)."
)

# In standard deviations: the noise on a held-out row, and how far its nearest flip must be.
_NOISE, _LEAST_DISTANCE = 0.05, 0.1


class TrainedSpace(Space):
    """A held-out row with a little noise: the first in the instance's stream that is a fair test.

    Args:
        search: Find the row and its key anew, even where the package holds them.

    Attributes:
        draw: How many rows of the stream were passed over.
    """

    def __init__(
        self, family: str, dim: int, instance: int, access: Access, *, search: bool = False
    ) -> None:
        self.family, self.instance = family, instance
        self.classifier = classifier = frozen_classifier(family, dim)
        data = frozen(f"data-{dim}")
        scale, held_out = data["scale"], data["held_out"]
        stored = None if search or instance not in PUBLIC_INSTANCES else frozen(f"keys-{family}")
        stream, _ = instance_streams(FAMILY_IDS[family], dim, instance)
        for draw in itertools.count():
            noise = _NOISE * stream.standard_normal(dim)
            source = held_out[stream.randint(len(held_out))] + scale * noise
            order = min(MAX_ORDER, dim)
            key = ExactKey(classifier, source, scale, order, default_max_distance(order))
            if stored is None:
                truth = key.nearest(DEFAULT_K, unless_nearer_than=_LEAST_DISTANCE)
                if len(truth) >= min(DEFAULT_K, 2 * dim):
                    break
            elif draw == stored[f"draws-{dim}"][instance]:
                listed = stored[f"moves-{dim}"][stored[f"instances-{dim}"] == instance]
                truth = clusters_of(listed, dim)
                break
        self.draw = draw
        model = two_class_model(classifier, source)
        super().__init__(
            source,
            scale,
            label=int(model.labels(source[None])[0]),
            max_order=MAX_ORDER,
            black_box=model.limited_to(access),
            answer_key=Key(key.distances, partial(_nearest, key, truth), lists_ties=True),
            make_background=data["background"].copy,
        )

    def __repr__(self) -> str:
        settings = f"dim={self.dim}, instance={self.instance}, access={self.access!r}"
        return f"{self.family.capitalize()}({settings})"


def _nearest(key: ExactKey, truth: Clusters, k: int) -> Clusters:
    return truth if k <= DEFAULT_K else key.nearest(k)


@cache
def frozen_classifier(family: str, dim: int) -> Classifier:
    arrays = frozen(f"{family}-{dim}")
    if "widths" in arrays:
        return Network(**arrays)
    return replace(Trees(**arrays), logits=bool(arrays["logits"]))


@cache
def frozen(name: str) -> dict[str, Any]:
    """The arrays of one file of the package."""
    with (files(__package__) / "frozen" / f"{name}.npz").open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
