"""Each example method passes ``check``, fails no cell and beats ``empty``."""

from pathlib import Path

import pytest

import xaibench as xb

EXAMPLES = Path(__file__).parents[2] / "examples"

OWN_CODE = ["linear_surrogate", "shapley_sampling", "counterfactual_search"]
# The suite that each is meant for, and the library that it needs.
SHORT = {
    "captum_gradient": ("gradient", "captum"),
    "captum_perturbation": ("trained", "captum"),
    "dice_counterfactuals": ("trained", "dice_ml"),
    "anchor_rule": ("trained", "numpy"),
}


def spec(name):
    return f"{EXAMPLES / name}.py:{name}"


@pytest.mark.parametrize(
    ("names", "library"),
    [
        ([*OWN_CODE, "anchor_rule"], "numpy"),
        (["captum_gradient", "captum_perturbation"], "captum"),
        (["dice_counterfactuals"], "dice_ml"),
    ],
)
def test_passes_every_check(names, library):
    pytest.importorskip(library)
    findings = xb.check([spec(name) for name in names]).findings
    assert [finding for finding in findings if finding.verdict != "ok"] == []
    assert len(findings) == 8 * len(names)


def test_those_in_our_own_code_learn_something():
    specs = [*map(spec, OWN_CODE), f"{EXAMPLES}/linear_surrogate.py:by_spread"]
    results = xb.run(specs, families="plane", dims=8, instances=12, jobs=0)
    assert len(results.summary()) == 7
    for name in [*OWN_CODE, "spread 2.0"]:
        assert results.compare(name, "empty").loc["overall", "better"] == name


@pytest.mark.parametrize("name", SHORT)
def test_a_short_one_fails_no_cell_and_beats_empty(name):
    suite, library = SHORT[name]
    pytest.importorskip(library)
    lines = (EXAMPLES / f"{name}.py").read_text(encoding="utf-8").splitlines()
    assert len([line for line in lines if line]) <= 15
    results = xb.run(spec(name), suite=suite, dims=[2, 16], instances=3, jobs=0)
    assert not results.failures
    assert results.compare(name, "empty").loc["overall", "better"] == name
