"""The agreement experiment: do more stable set-ups agree more on which words matter?

A set-up is a model, an explainer and that explainer's setting. Set-ups are put in bins by their
mean stability, and compared with the others in their bin.
"""

import numpy as np
import pandas as pd

from xaibench.scoring.agreement import stability_bins, top_k_agreement

TOP = (3, 5, 10)
SETUP = ["model", "explainer", "setting"]
COLUMNS = [
    "bin",
    "bin_stability",
    "bin_chance",
    "setups",
    "k",
    "seed",
    "text",
    "agreement",
    "chance",
]


def agreement_by_bin(results: pd.DataFrame, bins: int) -> pd.DataFrame:
    """The mean top-k agreement within each bin of set-ups, for each seed and text."""
    cells = results[results["experiment"] == "agreement"].dropna(subset="stability")
    if cells.empty:
        return pd.DataFrame(columns=COLUMNS)
    setups = cells.groupby(SETUP, as_index=False)[["stability", "chance"]].mean()
    setups["bin"] = stability_bins(setups["stability"], bins) + 1
    rows = []
    for number, members in setups.groupby("bin"):
        about = (number, members["stability"].mean(), members["chance"].mean(), len(members))
        for (seed, text), cell in cells.merge(members[SETUP]).groupby(["seed", "text"]):
            # Two settings of one explainer on one model would agree for no interesting reason.
            method = cell.groupby(["model", "explainer"]).ngroup().to_numpy()
            pairs = method[:, None] != method
            attributions = np.array(cell["attributions"].tolist())
            words = attributions.shape[1]
            rows += [
                (*about, k, seed, text, top_k_agreement(attributions, k)[pairs].mean(), k / words)
                for k in TOP
                if k < words and pairs.any()
            ]
    return pd.DataFrame(rows, columns=COLUMNS)
