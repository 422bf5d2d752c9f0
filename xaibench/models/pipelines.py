"""The estimator at the end of a pipeline, and the numbers that reach it."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from xaibench.core.arrays import Floats


def unwrap(model: Any) -> tuple[list[Any], Any]:
    """The steps that transform a row, and the estimator that comes after them."""
    if hasattr(model, "best_estimator_"):
        return unwrap(model.best_estimator_)
    if hasattr(model, "steps"):
        *steps, last = (step for _, step in model.steps)
        later, estimator = unwrap(last)
        return [step for step in steps if hasattr(step, "transform")] + later, estimator
    # Histogram boosting encodes its categories in a step of its own.
    encoder = getattr(model, "_preprocessor", None)
    return [] if encoder is None else [encoder], model


def inputs_of(steps: list[Any], rows: Any, absent: float = 0.0) -> Floats:
    """Rows after those steps, as a matrix. A category becomes its code, as boosters read it.

    Args:
        absent: What stands for a value that a sparse matrix leaves out.
    """
    for step in steps:
        rows = step.transform(rows)
    if sparse.issparse(rows):
        dense = rows.toarray()
        return np.where(dense == 0, absent, dense).astype(np.float64)
    if isinstance(rows, pd.DataFrame):
        coded = rows.select_dtypes("category").apply(lambda column: column.cat.codes)
        rows = rows.astype(dict.fromkeys(coded, object))
        rows[coded.columns] = coded.where(coded >= 0)
        return np.ascontiguousarray(rows.to_numpy(np.float64, na_value=np.nan))
    frame = nw.from_native(rows, eager_only=True, pass_through=True)
    return np.ascontiguousarray(frame.to_numpy() if frame is not rows else rows, dtype=np.float64)
