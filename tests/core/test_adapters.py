"""Outside libraries run on ``as_estimator`` and ``as_module``, and each row costs one query."""

import copy
import pickle
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier
from sklearn.inspection import partial_dependence
from sklearn.utils.validation import check_is_fitted

import xaibench as xb
from xaibench.core.model import Model

DIM = 4
NAMES = list("abcd")


class Counted:
    """A problem whose model keeps its own count of the rows that reach it."""

    def __init__(self, budget, gradients=True):
        self.space = space = xb.make_space("sphere", DIM, 1000, soft=True, gradients=gradients)
        self.rows = 0
        box = space.black_box
        model = Model(*map(self._counting, (box.labels, box.probabilities, box.gradients)))
        parts = {"black_box": model, "answer_key": space.answer_key}
        self.problem = xb.Space(space.source, space.scale, label=space.label, **parts).problem(
            budget
        )

    def _counting(self, ask):
        def counting(rows):
            self.rows += len(rows)
            return ask(rows)

        return ask and counting

    @property
    def spent(self):
        assert self.rows == self.problem.budget - self.problem.remaining
        return self.rows


def finite_differences(probability, rows, scale):
    steps = np.diag(1e-6 * scale)
    rises = [probability(rows + step) - probability(rows - step) for step in steps]
    return np.column_stack(rises) / (2e-6 * scale)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def captum():
    return pytest.importorskip("captum.attr")


def test_the_estimator_is_a_fitted_classifier_that_takes_frames():
    counted = Counted(100)
    model, rows = counted.problem.as_estimator(), counted.space.background[:10]
    check_is_fitted(model)
    assert is_classifier(model)
    assert (model.classes_.tolist(), model.n_features_in_) == ([0, 1], DIM)
    frame = pd.DataFrame(rows, columns=NAMES)
    assert (model.predict_proba(frame.astype(object)) == counted.space.predict_proba(rows)).all()
    assert model.score(frame, counted.space.predict(rows)) == 1
    partial_dependence(model, frame, ["a"], grid_resolution=3)
    assert counted.spent == 10 + 10 + 30


def test_copies_of_the_estimator_share_the_budget():
    counted = Counted(3)
    model, row = counted.problem.as_estimator(), counted.space.source
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), clone(model)):
        twin.predict(row)
    assert counted.spent == 3
    with pytest.raises(xb.BudgetExhausted):
        model.predict(row)


def test_shap_and_lime_take_the_estimator():
    import shap
    from lime.lime_tabular import LimeTabularExplainer

    counted = Counted(1000)
    problem = counted.problem
    model, baseline = problem.as_estimator(), problem.background[:1]
    values = shap.KernelExplainer(model.predict_proba, baseline).shap_values(problem.source)
    ends = counted.space.predict_proba([baseline[0], problem.source])[:, 1]
    assert values[:, 1].sum() == pytest.approx(ends[1] - ends[0])
    assert counted.spent == 2**DIM
    explainer = LimeTabularExplainer(problem.background, random_state=0)
    explainer.explain_instance(problem.source, model.predict_proba, num_samples=500)
    assert counted.spent == 2**DIM + 500


@pytest.mark.parametrize("family", ["plane", "sphere", "network", "deep"])
def test_gradients_equal_finite_differences_through_both_adapters(family, torch):
    space = xb.make_space(family, DIM, 1000, gradients=True)
    problem, rows = space.problem(1000), space.background[:5]
    model, module = problem.as_estimator(), problem.as_module()
    x = torch.tensor(rows, requires_grad=True)
    by_torch = torch.autograd.grad(module(x)[:, 1].sum(), x)[0].numpy()
    for probability in (
        lambda rows: model.predict_proba(rows)[:, 1],
        lambda rows: module(torch.tensor(rows))[:, 1].numpy(),
    ):
        expected = finite_differences(probability, rows, space.scale) * space.scale
        assert by_torch * space.scale == pytest.approx(expected, abs=1e-6)
        assert problem.gradient(rows) * space.scale == pytest.approx(expected, abs=1e-6)
    source, scale = torch.tensor(space.source), torch.tensor(space.scale)
    offsets = ((x - source) / scale).detach().requires_grad_()
    assert torch.autograd.gradcheck(lambda u: module(source + scale * u).log(), offsets)


@pytest.mark.parametrize("shape", [(DIM,), (0, DIM), (6, DIM), (2, 3, DIM)])
@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_a_forward_and_any_backward_passes_cost_one_query(shape, precision, torch):
    counted = Counted(6)
    rows = np.resize(counted.space.background, shape).astype(precision)
    x = torch.tensor(rows, requires_grad=True)
    output = copy.deepcopy(counted.problem.as_module()).double().eval()(x)
    for column in (0, 1):
        output[..., column].sum().backward(retain_graph=True)
    assert (output.shape, output.dtype) == ((*shape[:-1], 2), x.dtype)
    assert not x.grad.any()
    expected = counted.space.predict_proba(rows.reshape(-1, DIM))
    assert output.detach().numpy().reshape(-1, 2) == pytest.approx(expected)
    assert counted.spent == rows.size // DIM


def test_captum_pays_once_for_each_row(captum, torch):
    counted = Counted(1000)
    module = counted.problem.as_module()
    x, baseline = torch.tensor(np.array([counted.space.source, counted.space.background[0]]))[
        :, None
    ]
    x.requires_grad_()
    captum.Saliency(module).attribute(x, target=1)
    assert counted.spent == 1
    captum.NoiseTunnel(captum.Saliency(module)).attribute(x, nt_samples=20, target=1)
    assert counted.spent == 1 + 20
    values = captum.IntegratedGradients(module).attribute(x, baseline, target=1, n_steps=30)
    assert counted.spent == 1 + 20 + 30
    captum.FeatureAblation(module).attribute(x, baseline, target=1)
    assert counted.spent == 1 + 20 + 30 + 1 + DIM
    assert values.sum().item() == pytest.approx((module(x) - module(baseline))[0, 1].item(), 1e-3)


def test_conversions_take_captums_tensors_as_they_are(captum, torch):
    space = xb.make_space("plane", DIM, 1000, gradients=True)
    problem, x = space.problem(1), torch.tensor(space.source[None], requires_grad=True)
    values = captum.InputXGradient(problem.as_module()).attribute(x, target=1)
    assert values.requires_grad
    assert xb.Ranking.from_attributions(problem, values, 0 * x) == space.truth()


def test_a_gradient_where_there_is_none_names_the_suite(captum, torch):
    problem = Counted(10, gradients=False).problem
    x = torch.tensor(problem.source[None], requires_grad=True)
    assert problem.as_module()(x).shape == (1, 2)
    with pytest.raises(xb.InputError, match="--suite gradient"):
        captum.Saliency(problem.as_module()).attribute(x, target=1)
    with pytest.raises(xb.InputError, match="--suite gradient"):
        problem.gradient(problem.source)


@pytest.mark.filterwarnings("ignore:Setting .*hooks")
def test_what_the_module_cannot_give_is_refused(captum, torch):
    problem = Counted(10).problem
    module, x = problem.as_module(), torch.tensor(problem.source[None], requires_grad=True)
    for method in (captum.DeepLift, captum.GuidedBackprop):
        with pytest.raises(xb.InputError, match="no layers"):
            method(module).attribute(x, target=1)
    with pytest.raises(xb.InputError, match="first derivatives only"):
        torch.autograd.functional.hessian(lambda x: module(x)[0, 1], x)
    with pytest.raises(xb.InputError, match=r"shape \(n, 4\)"):
        module(torch.zeros(2, 8))


@pytest.mark.parametrize(("backend", "method"), [("sklearn", "random"), ("PYT", "gradient")])
def test_dice_pays_once_for_each_row_and_is_scored_on_what_it_reached(backend, method, torch):
    dice_ml = pytest.importorskip("dice_ml")
    counted = Counted(150)
    problem, sent = counted.problem, []
    frame = pd.DataFrame(problem.background, columns=NAMES)
    data = dice_ml.Data(dataframe=frame.assign(y=0), continuous_features=NAMES, outcome_name="y")
    adapter = problem.as_estimator() if backend == "sklearn" else problem.as_module()
    model = dice_ml.Model(model=adapter, backend=backend)
    get_output = model.get_output

    def listening(rows, *arguments, **options):
        output = get_output(rows, *arguments, **options)
        sent.append(np.prod(rows.shape) // DIM)
        return output

    model.get_output = listening
    options = {"sample_size": 50, "random_seed": 0} if method == "random" else {}
    with suppress(xb.BudgetExhausted):
        explainer = dice_ml.Dice(data, model, method=method)
        explainer.generate_counterfactuals(
            pd.DataFrame([problem.source], columns=NAMES), 8, **options
        )
    assert counted.spent == sum(sent) > 100
