"""How stable are DFEST's importances, LIME and SHAP on a neural network for breast-cancer data?

Each method explains a few test rows. Then it explains each row again ten times, either with the
row nudged a little and the seed kept, or with the row kept and a new seed.
"""

import numpy as np
import pandas as pd
import shap
from lime.lime_tabular import LimeTabularExplainer
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xaibench as xb

ROWS, PERTURBATIONS = 5, 10
NUDGE = 0.05  # in standard deviations of each feature

X, y = load_breast_cancer(return_X_y=True)
train, test, labels, _ = train_test_split(X, y, test_size=0.1, random_state=0)
network = MLPClassifier([32], max_iter=1000, random_state=0)
model = make_pipeline(StandardScaler(), network).fit(train, labels)


def dfest_importances(x, seed):
    return xb.explain(model, x, train, seed=seed).importances


def lime_weights(x, seed):
    explainer = LimeTabularExplainer(
        train, discretize_continuous=False, sample_around_instance=True, random_state=seed
    )
    weights = explainer.explain_instance(x, model.predict_proba, num_features=len(x)).local_exp[1]
    return [weight for _, weight in sorted(weights)]


def shap_values(x, seed):
    explainer = shap.PermutationExplainer(model.predict_proba, train[:100], seed=seed)
    return explainer(x[None], silent=True).values[0, :, 1]


rng = np.random.default_rng(0)
methods = {"DFEST": dfest_importances, "LIME": lime_weights, "SHAP": shap_values}
scores = []
for x in test[:ROWS]:
    nearby = x + NUDGE * train.std(axis=0) * rng.normal(size=(PERTURBATIONS, len(x)))
    for name, explain in methods.items():
        reference = explain(x, seed=0)
        nudged = [explain(row, seed=0) for row in nearby]
        reseeded = [explain(x, seed=1 + seed) for seed in range(PERTURBATIONS)]
        scores.append(
            {
                "method": name,
                "nudged input": xb.stability_score(reference, nudged),
                "new seed": xb.stability_score(reference, reseeded),
                "chance": xb.stability_chance(reference, PERTURBATIONS),
            }
        )

print(f"Mean stability over {ROWS} rows (1 is perfectly stable):")
print(pd.DataFrame(scores).groupby("method").agg(lambda s: s.mean(skipna=False)).round(3))
