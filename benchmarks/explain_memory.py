"""The peak memory of a whole process that explains one row with max_order=2. Run it as a script."""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

import xaibench as xb


def measure(columns, gives):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(2000, columns))).add_prefix("x")
    model = LogisticRegression(C=0.01).fit(data, data @ rng.normal(size=columns) ** 3 > 0)
    start = time.process_time()
    given = model if gives == "scores" else model.predict
    found = xb.explain(given, data.iloc[0], data, max_order=2, bounds=None)
    seconds = time.process_time() - start
    best_pair = np.sort(np.abs(model.coef_[0] * data.std(ddof=0)))[-2:]
    nearest = abs(model.decision_function(data[:1])[0]) / np.linalg.norm(best_pair)
    # Linux counts in kilobytes.
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    ratio = found.ranking.distances.min(initial=np.inf) / nearest
    print(
        f"{columns:5} columns, {gives}: {peak:.0f} MB, {seconds:.1f} s, {ratio:.3f} × the nearest"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(int(sys.argv[1]), sys.argv[2])
    else:
        for gives in ("scores", "labels"):
            for columns in ("300", "600", "1000"):
                subprocess.run([sys.executable, __file__, columns, gives], check=True)
