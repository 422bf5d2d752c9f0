"""The contract that every built-in method keeps."""

import pickle
import sys
import warnings

import numpy as np
import pytest
from scipy import stats

import xaibench as xb
from xaibench.core.model import Model
from xaibench.core.ranking import check_answer
from xaibench.methods.registry import METHODS, require_installed
from xaibench.spaces.registry import STANDARD_FAMILIES


@pytest.fixture(params=[name for name in METHODS if not METHODS[name].reads_key])
def name(request):
    try:
        require_installed(request.param)
    except xb.InputError as missing:
        pytest.skip(str(missing))
    return request.param


@pytest.fixture
def method(name):
    return xb.get_method(name)


@pytest.fixture(params=[0, 1])
def make_space(request, name):
    """Makes spaces by number: with labels and then probabilities, or two kinds with gradients."""
    if METHODS[name].needs == "gradients":
        families, access = [("plane", "sphere")[request.param]], {"gradients": True}
    else:
        families, access = STANDARD_FAMILIES, {"soft": bool(request.param)}
    return lambda number, dim: xb.make_space(
        families[number % len(families)], dim, 1000 + number, **access
    )


@pytest.fixture
def no_warnings(method):
    """Warnings are errors, once the method's library has been imported."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        yield


def featureless(flips, label, access):
    """A space that flips everywhere but at its source, or nowhere, and has no slopes."""

    def labels(rows):
        return (rows.any(axis=1) & flips).astype(int) ^ label

    def probabilities(rows):
        return np.eye(2)[labels(rows)]

    model = Model(labels, probabilities, lambda rows: (probabilities(rows), np.zeros(rows.shape)))
    return xb.Space(np.zeros(3), label=label, black_box=model.limited_to(access))


def recast(space, swap=False, unit=1.0, origin=0.0, max_order=None):
    """The same model, with its labels swapped or its features in other units and origins."""
    source, scale = (space.source + origin * space.scale) * unit, space.scale * unit
    sign = -1 if swap else 1

    def original(rows):
        return space.source + space.scale * ((rows - source) / scale)

    def gradients(rows):
        probabilities, slopes = space.black_box.gradients(original(rows))
        return probabilities[:, ::sign], sign * slopes / unit

    model = Model(
        lambda rows: space.predict(original(rows)) ^ swap,
        lambda rows: space.predict_proba(original(rows))[:, ::sign],
        gradients,
    )
    parts = {"black_box": model.limited_to(space.access), "answer_key": space.answer_key}
    return xb.Space(source, scale, label=space.label ^ swap, max_order=max_order, **parts)


def answer_of(method, space, budget, seed=0):
    """A checked answer. A query past the budget raises, so this also checks the budget."""
    problem = space.problem(budget, seed)
    answer = check_answer(method(problem), space.dim, space.max_order)
    assert len(answer) <= problem.k
    return answer


def global_streams():
    torch = sys.modules.get("torch")
    return pickle.dumps([np.random.get_state(), torch and torch.get_rng_state().numpy()])


@pytest.mark.usefixtures("no_warnings")
def test_any_budget_gets_a_valid_answer_in_silence(method, make_space, capfd, caplog):
    for dim in (2, 3, 9):
        for budget in [*range(4 * dim + 3), 10 * dim, 101 * dim]:
            answer_of(method, make_space(budget, dim), budget)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.usefixtures("no_warnings")
def test_keeps_to_the_limit_on_the_order(method, make_space):
    for number, (dim, max_order) in enumerate([(2, 1), (4, 3), (9, 2), (24, 3)]):
        space = recast(make_space(number, dim), max_order=max_order)
        for budget in (0, 1, 3, 2 * dim + 2, 60 * dim):
            answer_of(method, space, budget)


@pytest.mark.usefixtures("no_warnings")
@pytest.mark.parametrize("flips", [True, False])
@pytest.mark.parametrize("label", [0, 1])
def test_a_model_with_no_boundary_to_find_gets_a_valid_answer(name, method, flips, label):
    for budget in (30, 1000):
        answer_of(method, featureless(flips, label, METHODS[name].needs), budget)


def test_the_seed_alone_decides_the_answer(method, make_space):
    space, answers = make_space(3, 24), []
    for global_seed in (1, 2):
        np.random.seed(global_seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(global_seed)
        before = global_streams()
        answers.append(answer_of(method, space, 480, seed=7))
        assert global_streams() == before
    assert answers[0] == answers[1]


def test_labels_units_and_origins_do_not_change_the_mean_score(method, make_space):
    spaces = [make_space(number, 6) for number in range(18)]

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
