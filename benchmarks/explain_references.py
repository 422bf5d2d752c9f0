"""The true nearest flip, found without xb.explain's code."""

import itertools

import numpy as np
import pandas as pd

# A column of whole numbers with a wider range is taken as continuous, which gives a lower bound.
_ENUMERATED = 500


def distances(points, x, data):
    """Quantities in standard deviations, and 1 for each changed category."""
    squares = 0.0
    for name, column in data.items():
        if column.dtype.kind == "O":
            squares += (points[name].to_numpy(object) != x[name]) * 1.0
        else:
            squares += ((points[name].to_numpy(float) - x[name]) / column.std(ddof=0)) ** 2
    return np.sqrt(squares)


def is_legal(points, data):
    """Whether each row has known categories, whole numbers where due, and values in range."""
    legal = np.ones(len(points), dtype=bool)
    # No day is both a holiday and a working day.
    if "holiday" in data:
        legal &= (points["holiday"] + points["workingday"] < 2).to_numpy()
    for name, column in data.items():
        if column.dtype.kind == "O" or column.nunique() == 2:
            legal &= points[name].isin(column).to_numpy()
        else:
            values = points[name].to_numpy(float)
            legal &= (column.min() <= values) & (values <= column.max())
            legal &= (values % 1 == 0) | (column % 1 != 0).any()
    return legal


def nearest_linear(model, row, data):
    """For a linear model: every efficient choice of the discrete columns, then the rest exactly."""
    x, margin = row.iloc[0], model.decision_function(row)[0]

    def gains(name, values):
        rows = row.iloc[[0] * len(values)].assign(**{name: values})
        return (model.decision_function(rows) - margin) * -np.sign(margin), rows

    costs, gained, slopes, rooms = np.zeros(1), np.zeros(1), [], []
    for name, column in data.items():
        if column.dtype.kind == "O" or column.nunique() == 2:
            values = column.unique()
        elif (column % 1 == 0).all() and column.max() - column.min() <= _ENUMERATED:
            values = np.arange(column.min(), column.max() + 1)
        else:
            gain, rows = gains(name, [column.min(), column.max()])
            if gain.max() > 1e-12:
                rooms.append(distances(rows, x, data)[gain.argmax()])
                slopes.append(gain.max() / rooms[-1])
            continue
        gain, rows = gains(name, values)
        costs = np.add.outer(costs, distances(rows, x, data) ** 2).ravel()
        gained = np.add.outer(gained, gain).ravel()
        order = np.lexsort((-gained, costs))
        efficient = order[np.diff(np.maximum.accumulate(gained[order]), prepend=-np.inf) > 0]
        costs, gained = costs[efficient], gained[efficient]
    moves = np.minimum(np.append(0, np.geomspace(1e-6, 1e6, 20_000))[:, None] * slopes, rooms)
    rest = np.interp(abs(margin) - gained, moves @ slopes, (moves**2).sum(axis=1), right=np.inf)
    return np.sqrt((costs + rest).min())


def whole_grid(data):
    """Every row of whole numbers within the data's ranges."""
    ranges = [range(int(column.min()), int(column.max()) + 1) for _, column in data.items()]
    return pd.DataFrame(itertools.product(*ranges), columns=data.columns)
