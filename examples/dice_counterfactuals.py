from contextlib import suppress

import dice_ml
import numpy as np
import pandas as pd
from raiutils.exceptions import UserConfigValidationException as NothingFound

import xaibench as xb


def dice_counterfactuals(problem: xb.Problem) -> xb.Ranking:
    """DiCE, for --suite trained. It takes no budget, so it is scored on the rows that it sent."""
    np.random.seed(problem.rng.integers(2**32))
    X = pd.DataFrame([problem.source, *problem.background[:50]]).add_prefix("x")
    data = dice_ml.Data(dataframe=X.assign(y=0), continuous_features=list(X), outcome_name="y")
    dice = dice_ml.Dice(data, dice_ml.Model(problem.as_estimator(), backend="sklearn"))
    with suppress(xb.BudgetExhausted, NothingFound):
        dice.generate_counterfactuals(X[:1], problem.budget, sample_size=1 + problem.budget // 4)
    return xb.Ranking.from_queries(problem)
