"""xb.explain beside DiCE, with eight answers each. Run it as a script, with the dice extra.

Each row of a table gives the distance of a method's nearest answer that flips, and the median over
all its answers that do, in xb.explain's measure. Times are CPU seconds on one thread, and leave out
building DiCE's explainer. DiCE keeps its defaults. An argument sets the rows for each model.
"""

import contextlib
import io
import sys
import time
import warnings

import dice_ml
import numpy as np
import pandas as pd
from explain_references import distances
from raiutils.exceptions import UserConfigValidationException
from real_tables import MODELS, TABLES, categories, fit, load
from threadpoolctl import threadpool_limits

import xaibench as xb


def dice(method, model, data, labels):
    quantities = [name for name in data if name not in categories(data)]
    table = dice_ml.Data(
        dataframe=data.assign(label=labels), continuous_features=quantities, outcome_name="label"
    )
    explainer = dice_ml.Dice(table, dice_ml.Model(model=model, backend="sklearn"), method=method)

    def answers(row):
        np.random.seed(0)
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            try:
                found = explainer.generate_counterfactuals(row, total_CFs=8)
            except UserConfigValidationException:
                return data[:0]
        return found.cf_examples_list[0].final_cfs_df[data.columns]

    return answers


def compare(name, kind, rows):
    data, labels = load(name)
    model = fit(kind, data, labels)
    methods = {
        "explain": lambda row: xb.explain(model, row, data).points,
        **{method: dice(method, model, data, labels) for method in ("random", "genetic")},
    }
    methods["explain"](data[:1])
    for place, label in enumerate(model.predict(data[:rows])):
        for method, answers in methods.items():
            start = time.process_time()
            points = answers(data.iloc[[place]])
            seconds = time.process_time() - start
            flips = points[model.predict(points) != label] if len(points) else points
            found = distances(flips, data.iloc[place], data) if len(flips) else [np.inf]
            yield name, kind, method, min(found), np.median(found), seconds


def with_ratios(medians):
    for measure in ("nearest", "median"):
        better = medians[measure][["random", "genetic"]].min(axis=1)
        medians["ratio", measure] = medians[measure, "explain"] / better
    medians["ratio", "seconds"] = medians["seconds", "explain"] / medians["seconds", "random"]
    return medians.to_string(float_format="%.3f")


if __name__ == "__main__":
    rows = int(sys.argv[1]) if sys.argv[1:] else 5
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        records = [line for name in TABLES for kind in MODELS for line in compare(name, kind, rows)]
    measures = ["nearest", "median", "seconds"]
    table = pd.DataFrame(records, columns=["table", "model", "method", *measures])
    for by in (["table", "model"], ["table"], ["model"], ["all"]):
        groups = table.assign(all="").groupby([*by, "method"], sort=False)[measures]
        print(with_ratios(groups.median().unstack()), "\n")
