"""Whether xb.explain's answers flip, are legal, and are the nearest. Run it as a script."""

import numpy as np
import pandas as pd
from explain_references import distances, is_legal, nearest_linear, whole_grid
from real_tables import MODELS, TABLES, fit, load
from threadpoolctl import threadpool_limits

import xaibench as xb

ROWS = 25
INTEGER_TABLES = {
    "census": ["age", "education-num", "hours-per-week"],
    "bicycles": ["month", "hour", "weekday", "workingday", "year"],
}


def record(model, data, row, nearest):
    x = data.iloc[row]
    found = xb.explain(model, x, data)
    points = found.points
    undone = [points[points[name] != x[name]].assign(**{name: x[name]}) for name in data]
    undone = pd.concat(undone)
    undone = undone[is_legal(undone, data)]
    return {
        "answers": len(points),
        "flip": (model.predict(points) != found.label).sum() if len(points) else 0,
        "legal": is_legal(points, data).sum(),
        "needless": (model.predict(undone) != found.label).sum() if len(points) else 0,
        "ratio": distances(points, x, data).min(initial=np.inf) / nearest,
    }


def summary(records, tolerance):
    table = pd.DataFrame(records)
    ratios = table.pop("ratio").dropna()
    within = {f"within {tolerance:.0%}": f"{(ratios <= 1 + tolerance).sum()} of {len(ratios)}"}
    return table.sum().to_dict() | (within | {"worst": ratios.max()} if len(ratios) else {})


def mixed_tables():
    for name in TABLES:
        data, labels = load(name)
        for kind in MODELS:
            model = fit(kind, data, labels)
            records = []
            for row in range(ROWS):
                linear = kind == "linear"
                nearest = nearest_linear(model, data.iloc[[row]], data) if linear else np.nan
                records.append(record(model, data, row, nearest))
            yield {"table": name, "model": kind} | summary(records, 0.02)


def integer_tables():
    for name, columns in INTEGER_TABLES.items():
        data, labels = load(name)
        data = data[columns]
        grid = whole_grid(data)
        for kind in MODELS:
            model = fit(kind, data, labels)
            on_grid, records = model.predict(grid), []
            for row, label in enumerate(model.predict(data[:ROWS])):
                nearest = distances(grid[on_grid != label], data.iloc[row], data).min()
                records.append(record(model, data, row, nearest))
            yield {"table": name, "grid": len(grid), "model": kind} | summary(records, 0.05)


if __name__ == "__main__":
    with threadpool_limits(1):
        for lines in (mixed_tables(), integer_tables()):
            print(pd.DataFrame(lines).to_string(index=False, na_rep="", float_format="%.3f"), "\n")
