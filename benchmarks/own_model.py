"""Scoring on a user's model, from tiny to large, beside what the model's own predict would take.

python benchmarks/own_model.py
"""

import time

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import xaibench as xb
from xaibench.core.clusters import count_clusters
from xaibench.core.measured import COARSE_STEPS

# Trees, columns, and the rows that are scored.
SIZES = [(5, 3, 10), (5, 3, 1000), (5, 300, 10), (100, 30, 100), (1000, 3, 10), (1000, 300, 10)]
TIMED_KEYS, TRAINING_ROWS = 3, 300


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def measure(trees, dim, count):
    rows, labels = make_classification(
        TRAINING_ROWS + count, dim, n_informative=min(dim, 10), n_redundant=0, random_state=1
    )
    model = RandomForestClassifier(trees, random_state=1)
    model.fit(rows[:TRAINING_ROWS], labels[:TRAINING_ROWS])
    data = rows[TRAINING_ROWS:]
    spaces, reading = zip(
        *(timed(xb.model_space, model, row, data) for row in data[:TIMED_KEYS]), strict=True
    )
    key = np.mean([timed(space.truth)[1] for space in spaces])
    per_row = timed(model.predict, np.resize(data, (5000, dim)))[1] / 5000
    stepping = per_row * COARSE_STEPS * count_clusters(dim, 3)
    options = {"model": model, "data": data, "instances": count, "jobs": 2, "progress": False}
    results, run = timed(xb.run, ["lime", "shap", "dfest-plus"], **options)
    in_methods = results.frame["seconds"].sum() / options["jobs"]
    return (
        f"| {trees:,} | {dim} | {count:,} | {np.mean(reading):.2f} s | {1000 * key:,.0f} ms "
        f"| {float(f'{stepping / key:.2g}'):,.10g}× | {run:.1f} s | {in_methods:.1f} s |"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        measure(*SIZES[0])  # Compiles.
        print("| trees | columns | rows | reading | a key | against stepping | a run | methods |")
        for size in SIZES:
            print(measure(*size), flush=True)
