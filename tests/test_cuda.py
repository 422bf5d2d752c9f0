"""Users' modules and tensors on a GPU give what they give on the CPU."""

import copy

import numpy as np
import pytest

import xaibench as xb

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

DATA = np.random.default_rng(0).normal(size=(100, 4))


def on_both(activation):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(4, 16), activation, torch.nn.Linear(16, 2))
    with torch.no_grad():
        module[-1].bias -= module(torch.tensor(DATA).float()).median(dim=0).values
    return module, copy.deepcopy(module).cuda()


@pytest.mark.parametrize(
    ("activation", "exact"), [(torch.nn.ReLU(), True), (torch.nn.Tanh(), False)]
)
def test_a_run_on_a_module_has_the_same_keys_and_scores(activation, exact):
    options = {"data": DATA, "instances": 2, "max_order": 2, "jobs": 1, "progress": False}
    here, there = (xb.run("random", model=module, **options) for module in on_both(activation))
    assert not there.failures
    assert set(there.frame["exact"]) == {exact}
    assert there.frame["regret"].tolist() == pytest.approx(here.frame["regret"].tolist(), abs=1e-4)


def test_explain_finds_rows_that_flip():
    here, there = on_both(torch.nn.ReLU())
    found = xb.explain(there, DATA[0], DATA)
    labels = here(torch.tensor(found.points.to_numpy()).float()).argmax(dim=1)
    assert set(labels.tolist()) == {1 - found.label}


def test_a_gradient_taken_on_the_gpu_converts_to_the_truth():
    space = xb.make_space("plane", 4, gradients=True)
    problem = space.problem(budget=1)
    x = torch.tensor(problem.source[None], device="cuda", requires_grad=True)
    problem.as_module()(x)[0, 1].backward()
    assert xb.Ranking.from_slopes(problem, x.grad) == space.truth()
