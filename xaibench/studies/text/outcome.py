"""What a run measured, as tidy frames."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from xaibench.core.errors import InputError


@dataclass(frozen=True)
class Outcome:
    results: pd.DataFrame  # a row for each experiment, model, seed, explainer, setting and text
    models: pd.DataFrame
    texts: pd.DataFrame
    notes: list[str]

    @classmethod
    def of(
        cls, rows: list[dict[str, Any]], models: pd.DataFrame, texts: pd.DataFrame, notes: list[str]
    ) -> "Outcome":
        if not rows:
            raise InputError(
                "No model did clearly better than guessing the commonest label, so there is "
                "nothing to explain: check the labels, or give more rows."
            )
        results = pd.DataFrame(rows)
        results = results.merge(models[["task", "model", "seed", "parameters"]])
        results = results.merge(texts[["task", "text", "perplexity"]])
        guessing = [
            f"{task}: {(~learned).sum()} of {len(learned)} models did not clearly beat guessing "
            "the commonest label, and were not explained."
            for task, learned in models.groupby("task", sort=False)["learned"]
            if not learned.all()
        ]
        undefined = results["stability"].isna().sum()
        zeros = [f"{undefined} results are undefined (all-zero attributions) and in no mean."]
        return cls(results, models, texts, notes + guessing + (zeros if undefined else []))
