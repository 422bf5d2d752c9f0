"""The trained models and their keys, each beside a baseline from the same run, on one thread.

python -m benchmarks.trained
"""

import itertools
import timeit
import warnings

import numpy as np
from sklearn.datasets import make_classification
from threadpoolctl import threadpool_limits

import xaibench as xb
from scripts.make_trained import ESTIMATORS
from xaibench.core.clusters import count_clusters
from xaibench.core.measured import COARSE_STEPS
from xaibench.models.exact_key import ExactKey, clusters_of

DIM, INSTANCES, SAMPLED_RAYS = 128, range(2000, 2008), 20_000


def seconds(function, number=1, repeat=3):
    return min(timeit.repeat(function, number=number, repeat=repeat)) / number


def every_triple():
    features = np.array(list(itertools.combinations(range(DIM), 3)))
    return (2 * features[:, None] + list(itertools.product((0, 1), repeat=3))).reshape(-1, 3)


def keys(family, triples):
    """Both baselines are timed on a sample of the rays.

    The walk with no bounds is told the k-th distance for free. Stepping takes the coarse walk of a
    measured key along the whole of each ray, with our own quick ``predict``.
    """
    sample = triples[np.random.default_rng(0).choice(len(triples), SAMPLED_RAYS)]
    total, times = count_clusters(DIM, 3), []
    for instance in INSTANCES:
        space = xb.make_space(family, DIM, instance)
        kth = space.truth().distances[-1]

        def key(space=space):
            return ExactKey(space.classifier, space.source, space.scale, 3, space.max_distance)

        rays, problem = key().rays, space.problem(0)
        rows = problem.points(clusters_of(sample, DIM), kth / 2)
        times.append(
            [
                seconds(lambda: key().nearest(8), repeat=2),
                seconds(lambda r=rays, t=kth: r.first_flips(sample, t / 3**0.5), repeat=2),
                seconds(lambda s=space, r=rows: s.predict(r), repeat=2) * COARSE_STEPS,
            ]
        )
    ours, unbounded, stepping = np.sum(times, axis=0) * [1, *[total / SAMPLED_RAYS] * 2]
    worst = max(row[0] for row in times)
    print(
        f"| `{family}` | {1000 * ours / len(times):.0f} ms | {1000 * worst:.0f} ms "
        f"| {unbounded / ours:,.0f}× | {stepping / ours:,.0f}× |"
    )


def models(family):
    """The family's own recipe, fitted here, so that scikit-learn has the same model."""
    ratios = []
    for count, dim in itertools.product((100_000, 1), (8, DIM)):
        data, labels = make_classification(1000, dim, n_informative=6, random_state=0)
        with warnings.catch_warnings(action="ignore"):
            model = ESTIMATORS[family].set_params(random_state=0).fit(data, labels)
        space = xb.model_space(model, data[0], data)
        rows, number = np.random.default_rng(0).normal(size=(count, dim)), 1 + 50 // count
        assert np.allclose(space.predict_proba(rows), model.predict_proba(rows))
        ours, theirs = (
            seconds(lambda each=each, rows=rows: each.predict_proba(rows), number, repeat=5)
            for each in (space, model)
        )
        ratios.append(f"{theirs / ours:,.1f}×")
    print(f"| `{family}` | {' | '.join(ratios)} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        print("| family | a key, mean | slowest | against no bounds | against stepping |")
        triples = every_triple()
        for name in ESTIMATORS:
            keys(name, triples)
        print("\n| family | 100,000 rows, d = 8 | d = 128 | 1 row, d = 8 | d = 128 |")
        for name in ESTIMATORS:
            models(name)
