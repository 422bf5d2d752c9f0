import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from xaibench.studies.text import presets
from xaibench.studies.text.agreement import agreement_by_bin
from xaibench.studies.text.findings import HIGHER, NO_GAIN, SAME, findings, verdict
from xaibench.studies.text.intervals import change_interval, mean_interval


def cells(values, **columns):
    """A result for each entry of a matrix of seeds by texts."""
    seed, text = np.indices(np.shape(values)).reshape(2, -1)
    fixed = {"experiment": "size", "task": "ag-news", "model": "m", "kind": "2-layer"}
    fixed |= {"sparsity": "dense", "explainer": "LIME", "setting": 100, "parameters": 1}
    varied = {"seed": seed, "text": text, "perplexity": text, "stability": np.ravel(values)}
    return pd.DataFrame(fixed | varied | {"chance": 0.5} | columns)


@pytest.mark.parametrize(
    ("low", "high", "expected", "answer"),
    [
        (0.01, 0.05, HIGHER, "supported"),
        (-0.001, 0.5, HIGHER, "not tested"),
        (-0.05, -0.01, HIGHER, "contradicted"),
        (-0.01, 0.01, HIGHER, "no effect"),
        (0.001, 0.019, HIGHER, "no effect"),
        (-0.019, -0.001, HIGHER, "no effect"),
        (-0.021, 0.001, HIGHER, "not tested"),
        (-0.01, 0.01, NO_GAIN, "supported"),
        (-0.01, 0.01, SAME, "supported"),
        (-0.1, 0.1, SAME, "not tested"),
        (0.01, 0.03, SAME, "not tested"),
        (-0.1, -0.03, SAME, "contradicted"),
        (-0.3, 0.01, NO_GAIN, "supported"),
        (0.03, 0.04, NO_GAIN, "contradicted"),
        (math.nan, math.nan, SAME, "not tested"),
    ],
)
def test_only_a_whole_interval_decides(low, high, expected, answer):
    assert verdict(low, high, expected)[0] == answer


def test_with_one_source_of_variation_the_interval_is_students():
    values = [0.7, 0.8, 0.95]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    for matrix in (np.tile(values, (4, 1)), np.tile(values, (4, 1)).T):
        assert mean_interval(cells(matrix), "stability")[1:] == pytest.approx(expected)


def test_one_seed_gives_no_interval():
    assert math.isnan(mean_interval(cells([[0.7, 0.8, 0.9]]), "stability").low)


def test_intervals_cover_the_truth_with_three_seeds():
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(150):
        base = 0.8 + rng.normal(0, 0.05, 12) + np.zeros((3, 1))
        noise = rng.normal(0, 0.01, (3, 1)) + rng.normal(0, 0.02, 12) + rng.normal(0, 0.02, (3, 12))
        _, low, high = change_interval(cells(base + 0.04 + noise), cells(base), "stability")
        covered.append(low < 0.05 < high)
    assert np.mean(covered) > 0.92


def test_planted_effects_get_their_verdicts():
    base = 0.8 + np.random.default_rng(0).normal(0, 0.002, (3, 16))
    gradients = {"explainer": presets.GRADIENTS}
    sparsity = {"experiment": "sparsity", "kind": "DistilBERT"} | gradients
    results = pd.concat(
        [
            cells(base, experiment="settings"),
            cells(base * 1.08, experiment="settings", setting=5000),
            cells(base, experiment="settings", setting=50, **gradients),
            cells(base * 0.9, experiment="settings", setting=500, **gradients),
            cells(base),
            cells(base * 1.01, parameters=9),
            cells(base * 1.1, kind="LSTM"),
            # Neither is shared with the other side, so neither may count.
            cells(base * 0.1, kind="LSTM", **gradients),
            cells(np.hstack([base * 1.1, base * 0.1]), kind="tiny BERT", setting=7),
            cells(base + (np.arange(16) >= 12) * 0.08, experiment="perplexity"),
            cells(base, **sparsity),
            cells(base * 1.06, sparsity="pretrained sparse", **sparsity),
        ]
    )
    judged = findings(results, agreement_by_bin(results, 4)).set_index("paper")
    decided = judged[judged["verdict"] != "not tested"]
    assert {paper: (row.verdict, round(row.change, 2)) for paper, row in decided.iterrows()} == {
        "LIME gains up to 8% with more samples (2-layer)": ("supported", 0.08),
        "Steps hardly matter to Integrated Gradients": ("contradicted", -0.1),
        "Size does not matter (2-layer)": ("supported", 0.01),
        "2-layer is more stable than LSTM": ("contradicted", -0.09),
        "Perplexity has no effect": ("contradicted", 0.1),
        "Pretrained sparsity helps Integrated Gradients (6% on ag-news)": ("supported", 0.06),
    }
    assert set(judged.drop(decided.index)["reason"]) == {"no results"}


def test_agreement_pairs_different_methods_within_a_bin():
    def setup(stability, explainer, setting, attributions):
        about = {"experiment": "agreement", "explainer": explainer, "setting": setting}
        return cells(np.full((2, 2), stability), attributions=[attributions] * 4, **about)

    results = pd.concat(
        [
            setup(0.91, "LIME", 100, [6, 5, 4, 3, 2, 1]),
            setup(0.92, "LIME", 1000, [6, 5, 4, 3, 2, 1]),
            setup(0.93, "Shapley", 100, [6, 5, 1, 4, 2, 3]),
            setup(0.61, "LIME", 10, [6, 5, 4, 3, 2, 1]),
            setup(0.62, "Shapley", 5, [6, 1, 2, 3, 4, 5]),
        ]
    )
    agreement = agreement_by_bin(results, 2)
    assert set(agreement["k"]) == {3, 5}
    top3 = agreement[agreement["k"] == 3].groupby("bin")[["agreement", "chance"]].mean()
    assert top3.to_numpy() == pytest.approx(np.array([[1 / 3, 1 / 2], [2 / 3, 1 / 2]]))
    assert findings(results, agreement).iloc[-1]["change"] == pytest.approx(1)


@pytest.mark.parametrize("preset", presets.PRESETS.values(), ids=presets.PRESETS)
def test_every_preset_has_all_five_experiments_and_distinct_model_names(preset):
    assert len({part.experiment for part in preset.measurements}) == 5
    for a, b in itertools.combinations({part.model for part in preset.measurements}, 2):
        assert (a.task, a.name) != (b.task, b.name)
