"""Our batched explanations of one 20-word text on tiny BERT, beside Captum's defaults.

Captum evaluates LIME's samples and Shapley's steps one at a time unless it is told otherwise. It
already takes all the steps of Integrated Gradients in one batch, so that pair should be level.
"""

import pytest

pytest.importorskip("torch", reason='needs the "text" extra')

import torch
from captum.attr import IntegratedGradients, Lime, ShapleyValueSampling

from xaibench.studies.text.encoding import Encoded
from xaibench.studies.text.explainers import Logit, attribute
from xaibench.studies.text.models import Transformer
from xaibench.studies.text.presets import CHECKPOINTS, GRADIENTS, LIME, SHAPLEY, TINY_BERT

WORDS = 20


@pytest.fixture(scope="module")
def logit():
    torch.manual_seed(0)
    classifier = Transformer(CHECKPOINTS[TINY_BERT], classes=4, sparsemax=False)
    ids, words = [101, *range(2000, 2000 + WORDS), 102], [-1, *range(WORDS), -1]
    text = Encoded("", ids, [0] * len(ids), words)
    return Logit(classifier.eval().requires_grad_(False), text, target=0)


def captum_default(logit, setting, seed):
    torch.manual_seed(seed)
    explainer, effort = setting
    whole = torch.ones(1, WORDS)
    if explainer == GRADIENTS:
        ends = logit.embedded(whole), logit.embedded(0 * whole)
        return IntegratedGradients(logit.of_embedded).attribute(*ends, n_steps=effort)
    method = Lime if explainer == LIME else ShapleyValueSampling
    return method(logit).attribute(whole, n_samples=effort)


@pytest.mark.parametrize("explain", [attribute, captum_default], ids=["xaibench", "captum"])
@pytest.mark.parametrize(
    "setting", [(LIME, 1000), (SHAPLEY, 25), (GRADIENTS, 50)], ids=["lime", "shapley", "gradients"]
)
def test_one_explanation(benchmark, logit, setting, explain):
    benchmark.group = "text: {}, {}".format(*setting)
    benchmark.pedantic(explain, (logit, setting, 0), rounds=5, warmup_rounds=1)
