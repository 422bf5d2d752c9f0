"""Our explanations of one 20-word text, beside Captum's.

Captum evaluates LIME's samples and Shapley's steps one at a time unless it is told otherwise, so it
is timed both at its defaults and with our batch size. All call the same model.
"""

import pytest

pytest.importorskip("torch", reason='needs the "text" extra')
pytest.importorskip("captum", reason="needs Captum to compare with")

import torch
from captum.attr import IntegratedGradients, Lime, ShapleyValueSampling

from xaibench.studies.text.encoding import Encoded
from xaibench.studies.text.explainers import Logit, attribute
from xaibench.studies.text.models import build
from xaibench.studies.text.presets import (
    CHECKPOINTS,
    GRADIENTS,
    LIME,
    LSTM,
    SHAPLEY,
    TINY_BERT,
    Model,
)

WORDS = 20
MODELS = [Model(LSTM, 1, 0, 16, 32), Model(TINY_BERT, 1, 0, checkpoint=CHECKPOINTS[TINY_BERT])]


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: model.kind)
def logit(request):
    torch.manual_seed(0)
    classifier = build(request.param, classes=4)
    ids, words = [101, *range(2000, 2000 + WORDS), 102], [-1, *range(WORDS), -1]
    text = Encoded("", ids, [0] * len(ids), words)
    return Logit(classifier.eval().requires_grad_(False), text, target=0)


def captum_default(logit, setting, seed, batch=1):
    torch.manual_seed(seed)
    explainer, effort = setting
    whole = torch.ones(1, WORDS)
    if explainer == GRADIENTS:
        ends = logit.embedded(whole), logit.embedded(0 * whole)
        return IntegratedGradients(logit.of_embedded).attribute(*ends, n_steps=effort)
    method = Lime if explainer == LIME else ShapleyValueSampling
    return method(logit).attribute(whole, n_samples=effort, perturbations_per_eval=batch)


def captum_batched(logit, setting, seed):
    return captum_default(logit, setting, seed, logit.batch)


@pytest.mark.parametrize(
    "explain", [attribute, captum_batched, captum_default], ids=["xaibench", "batched", "captum"]
)
@pytest.mark.parametrize(
    "setting", [(LIME, 1000), (SHAPLEY, 25), (GRADIENTS, 50)], ids=["lime", "shapley", "gradients"]
)
def test_one_explanation(benchmark, logit, setting, explain):
    benchmark.group = "text: {}, {}, {}".format(type(logit.classifier).__name__, *setting)
    benchmark.pedantic(explain, (logit, setting, 0), rounds=3, warmup_rounds=1)
