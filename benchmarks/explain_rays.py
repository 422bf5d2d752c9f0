"""xb.explain beside a walk along every ray, on 30 continuous columns. Run it as a script."""

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xaibench as xb
from xaibench.core.clusters import all_clusters, directions
from xaibench.studies.breast_cancer import split

MAX_ORDER, STEP, ROWS = 3, 0.05, 12
MODELS = {
    "random forest": RandomForestClassifier(random_state=0),
    "gradient boosting": GradientBoostingClassifier(random_state=0),
    "MLP pipeline": make_pipeline(StandardScaler(), MLPClassifier(max_iter=1000, random_state=0)),
}


def brute_force(model, x, data):
    """The least flip distance: walk all clusters outwards together, then bisect the first flips."""
    rays = directions(all_clusters(len(x), MAX_ORDER)) * data.std(axis=0)
    low, high = np.minimum(data.min(axis=0), x), np.maximum(data.max(axis=0), x)
    room = np.full(rays.shape, np.inf)
    np.divide(np.where(rays > 0, high, low) - x, rays, out=room, where=rays != 0)
    reach = np.minimum(room.min(axis=1), 4 * len(x) ** 0.5)
    label = model.predict(x[None])[0]

    def flips(rays, distances):
        return model.predict(x + rays * distances[:, None]) != label

    for passed in np.arange(0, reach.max(), STEP):
        rays, reach = rays[reach > passed], reach[reach > passed]
        far = np.minimum(passed + STEP, reach)
        if (flipped := flips(rays, far)).any():
            rays, far, near = rays[flipped], far[flipped], np.full(flipped.sum(), passed)
            for _ in range(20):
                flipped = flips(rays, middle := (near + far) / 2)
                near, far = np.where(flipped, near, middle), np.where(flipped, middle, far)
            return far.min()
    return np.inf


class Counting:
    def __init__(self, model):
        self.model, self.classes_, self.calls = model, model.classes_, 0

    def predict(self, rows):
        self.calls += 1
        return self.model.predict(rows)

    def predict_proba(self, rows):
        self.calls += 1
        return self.model.predict_proba(rows)


def compare(model, x, data):
    nearest = brute_force(model, x, data)
    record = {"no flip": nearest == np.inf, "with a flip": nearest < np.inf, "most calls": 0}
    for name in ("probabilities", "labels"):
        counting = Counting(model)
        given = counting if name == "probabilities" else counting.predict
        found = xb.explain(given, x, data, max_order=MAX_ORDER)
        ours = found.ranking.distances.min(initial=np.inf)
        record[f"within 5%, {name}"] = nearest < np.inf and ours <= 1.05 * nearest
        record[f"nearer by 5%, {name}"] = ours < 0.95 * nearest
        record["most calls"] = max(record["most calls"], counting.calls)
    return record


if __name__ == "__main__":
    train, test, labels, _ = (part.to_numpy() for part in split())
    for title, model in MODELS.items():
        model.fit(train, labels)
        records = pd.DataFrame([compare(model, x, train) for x in test[:ROWS]])
        totals = records.sum().astype(int).to_dict() | {"most calls": records["most calls"].max()}
        print(f"{title}: {', '.join(f'{name} {value}' for name, value in totals.items())}")
