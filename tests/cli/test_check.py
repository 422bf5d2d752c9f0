import re

import pytest

from tests.runner.helpers import write, xaibench

METHODS = """
    import numpy as np, xaibench as xb

    def fit(p, rng=None, scale=None, rows=None):
        offsets = (rng or p.rng).normal(size=(rows or p.budget, p.dim))
        y = p.predict_proba(p.source + (scale or p.scale) * offsets)[:, 1]
        return (y - y.mean()) @ offsets / p.scale

    def slopes(make):
        return lambda p: xb.Ranking.from_slopes(p, make(p))

    def crashes(p):
        assert p.dim < 128, "too wide"
        return fit(p)

    right = slopes(fit)
    faulty = {
        "backwards": slopes(lambda p: -fit(p)),
        "labelblind": slopes(lambda p: fit(p) * (1 - 2 * p.label)),
        "unitblind": slopes(lambda p: fit(p) * p.scale),
        "unscaled": slopes(lambda p: fit(p, scale=1) * p.scale),
        "unsigned": slopes(lambda p: abs(fit(p))),
        "unseeded": slopes(lambda p: fit(p, rng=np.random.default_rng())),
        "greedy": slopes(lambda p: fit(p, rows=max(100, p.budget))),
        "bare": fit,
        "crashes": slopes(crashes),
        "guesses": "random",
        "reversed-gradient": slopes(lambda p: -p.gradient(p.source)),
        "reversed-if-soft": slopes(lambda p: fit(p) * (1 if p.access == "labels" else -1)),
        "too-large": lambda p: right(p) if p.max_order == p.dim else xb.Ranking(["+" * p.dim]),
        "gradient": slopes(lambda p: p.gradient(p.source)),
        "needs-soft": slopes(lambda p: fit(p) * (p.access != "labels")),
        "silent": lambda p: xb.Ranking([]),
    }
"""


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return write(tmp_path_factory.mktemp("check") / "m.py", METHODS)


@pytest.fixture(scope="module")
def reports(file):
    done = xaibench("check", f"{file}:faulty")
    assert done.returncode == 1
    return {part.split()[0]: " ".join(part.split()) for part in re.split(r"\n(?=\S)", done.stdout)}


def test_a_sound_method_passes(file):
    done = xaibench("check", f"{file}:right")
    assert (done.returncode, done.stdout.count("  ok  ")) == (0, 8)


@pytest.mark.parametrize("method", ["gradient", "needs-soft"])
def test_it_is_no_fault_to_need_more_than_labels(reports, method):
    assert reports[method].count(" ok ") == 8


@pytest.mark.parametrize(
    ("method", "words"),
    [
        ("backwards", "point the wrong way"),
        ("labelblind", "ignores problem.label"),
        ("unitblind", "ignores problem.scale"),
        ("unscaled", "ignores problem.scale"),
        ("unsigned", "from_importances"),
        ("unseeded", "two results"),
        ("greedy", "more than its budget"),
        ("reversed-gradient", "With gradients: Its answers point the wrong way"),
        ("reversed-if-soft", "With probabilities or gradients: Its answers point the wrong way"),
        ("too-large", "problem.max_order is 3"),
        ("crashes", 'assert p.dim < 128, "too wide"'),
    ],
)
def test_each_mistake_is_named_and_no_other(reports, method, words):
    assert words in reports[method]
    assert reports[method].count(" fault ") == 1


def test_a_bare_vector_is_shown_its_conversions_once(reports):
    assert reports["bare"].count("Ranking.from_slopes") == 1


@pytest.mark.parametrize("method", ["guesses", "silent"])
def test_a_guess_or_silence_is_only_a_warning(reports, method):
    assert " warning " in reports[method]
    assert " fault " not in reports[method]
