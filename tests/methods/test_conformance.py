"""The contract that every built-in method keeps."""

import pickle
import warnings

import numpy as np
import pytest
from scipy import stats

import xaibench as xb
from xaibench.core.model import Model
from xaibench.core.ranking import check_answer
from xaibench.methods.registry import METHODS
from xaibench.spaces.registry import STANDARD_FAMILIES


@pytest.fixture(params=METHODS)
def method(request):
    return xb.get_method(request.param)


class Everywhere(xb.Space):
    def flips(self, offsets):
        return offsets.any(axis=1)


class Nowhere(xb.Space):
    def flips(self, offsets):
        return np.zeros(len(offsets), dtype=bool)


def recast(space, swap=False, unit=1.0, origin=0.0):
    """The same model, with its labels swapped or its features in other units and origins."""
    source, scale = (space.source + origin * space.scale) * unit, space.scale * unit

    def original(rows):
        return space.source + space.scale * ((rows - source) / scale)

    model = Model(
        lambda rows: space.predict(original(rows)) ^ swap,
        lambda rows: space.predict_proba(original(rows))[:, :: -1 if swap else 1],
    )
    parts = {"black_box": model.limited_to(space.access), "answer_key": space.answer_key}
    return xb.Space(source, scale, label=space.label ^ swap, **parts)


def answer_of(method, space, budget, seed=0):
    """A checked answer. A query past the budget raises, so this also checks the budget."""
    problem = space.problem(budget, seed)
    answer = check_answer(method(problem), space.dim, space.max_order)
    assert len(answer) <= problem.k
    return answer


@pytest.mark.parametrize("soft", [False, True])
def test_any_budget_gets_a_valid_answer_in_silence(method, soft, capfd, caplog):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for dim in (2, 3, 9):
            for budget in [*range(4 * dim + 3), 10 * dim, 101 * dim]:
                family = STANDARD_FAMILIES[budget % len(STANDARD_FAMILIES)]
                answer_of(method, xb.make_space(family, dim, 1000 + budget, soft=soft), budget)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.parametrize(("dim", "max_order"), [(2, 1), (4, 3), (9, 2), (24, 3)])
def test_keeps_to_the_limit_on_the_order(method, dim, max_order):
    for family in ("plane", "coupled"):
        space = xb.make_space(family, dim, 1000, soft=True)
        parts = {"black_box": space.black_box, "answer_key": space.answer_key}
        limited = xb.Space(
            space.source, space.scale, label=space.label, max_order=max_order, **parts
        )
        for budget in (0, 3, 2 * dim + 2, 60 * dim):
            answer_of(method, limited, budget)


@pytest.mark.parametrize("model", [Everywhere, Nowhere])
@pytest.mark.parametrize("label", [0, 1])
def test_a_model_with_no_boundary_to_find_gets_a_valid_answer(method, model, label):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for budget in (30, 1000):
            answer_of(method, model(np.zeros(3), label=label), budget)


@pytest.mark.parametrize("soft", [False, True])
def test_the_seed_alone_decides_the_answer(method, soft):
    space = xb.make_space("coupled", 24, 1000, soft=soft)
    answers = []
    for global_seed in (1, 2):
        np.random.seed(global_seed)
        before = pickle.dumps(np.random.get_state())
        answers.append(answer_of(method, space, 480, seed=7))
        assert pickle.dumps(np.random.get_state()) == before
    assert answers[0] == answers[1]


@pytest.mark.parametrize("soft", [False, True])
def test_labels_units_and_origins_do_not_change_the_mean_score(method, soft):
    spaces = [
        xb.make_space(family, 6, instance, soft=soft)
        for family in STANDARD_FAMILIES
        for instance in range(1000, 1005)
    ]

    def losses(**change):
        return [
            xb.score(space, answer_of(method, recast(space, **change), 240)).loss
            for space in spaces
        ]

    plain = losses()
    changes = [
        {"swap": True},
        {"unit": np.array([1e-9, 1e9, 1, 1e-3, 1e3, 7])},
        {"origin": np.array([1e6, -1e6, 0, 3, -50, 1e3])},
    ]
    for change in changes:
        differences = np.subtract(losses(**change), plain)
        # A paired t-test, strict enough that all these comparisons together rarely fail by chance.
        margin = stats.t.isf(1e-4, len(spaces) - 1) * stats.sem(differences)
        assert abs(differences.mean()) <= margin, change
