from pathlib import Path

import xaibench as xb
from xaibench.runner.check import check

EXAMPLES = Path(__file__).parents[2] / "examples"
NAMES = ["linear_surrogate", "shapley_sampling", "counterfactual_search"]
SPECS = [f"{EXAMPLES / name}.py:{name}" for name in NAMES]


def test_the_examples_pass_every_check():
    findings = check(SPECS).findings
    assert [finding for finding in findings if finding.verdict != "ok"] == []
    assert len(findings) == 8 * len(NAMES)


def test_the_examples_learn_something():
    settings = f"{EXAMPLES}/linear_surrogate.py:by_spread"
    results = xb.run([*SPECS, settings], families="plane", dims=8, instances=12, jobs=0)
    assert len(results.summary()) == 7
    for name in [*NAMES, "spread 2.0"]:
        assert results.compare(name, "empty").loc["overall", "better"] == name
