import numpy as np
import pytest

pytest.importorskip("torch", reason='needs the "text" extra')

import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import Lime

from xaibench.studies.text import models, presets, training
from xaibench.studies.text.encoding import PAD, padded
from xaibench.studies.text.explainers import Logit, attribute

IDS = [101, 2000, 2001, 2002, 2003, 2004, 2005, 102]
WORDS = [-1, 0, 1, 1, 2, 3, 4, -1]
TINY = presets.CHECKPOINTS[presets.TINY_BERT]
MODELS = {
    "2-layer": presets.Model(presets.TWO_LAYER, 1, 0, 8, 8),
    "LSTM": presets.Model(presets.LSTM, 1, 0, 8, 8),
    "dense": presets.Model(presets.TINY_BERT, 1, 0, checkpoint=TINY),
    "sparsemax": presets.Model(presets.TINY_BERT, 1, 0, checkpoint=TINY, sparsity="sparsemax"),
}


@pytest.fixture(params=["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"])
def device(request):
    return torch.device(request.param)


def build(name, device):
    torch.manual_seed(0)
    return models.build(MODELS[name], 3).to(device).eval()


class BagOfWords(models.Classifier):
    """Each logit is a constant plus the sum of its weights for the tokens."""

    def __init__(self, weights):
        super().__init__()
        self.embed = torch.nn.Embedding.from_pretrained(weights)

    def forward(self, embedded, mask=None):
        return 0.7 + embedded.sum(dim=1)


@pytest.mark.parametrize("setting", [*presets.CHEAPEST, (presets.GRADIENTS, 500)])
def test_every_explainer_recovers_a_linear_models_weights(setting, device):
    weights = torch.full((3000, 2), 9.0)
    weights[PAD] = 0
    weights[2000:2006, 1] = torch.tensor([2, -1, -0.5, 0, 0.01, 3])
    logit = Logit(BagOfWords(weights).to(device), IDS, WORDS, target=1)
    assert attribute(logit, setting, 0) == pytest.approx([2, -1.5, 0, 0.01, 3], abs=1e-3)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("setting", [(presets.GRADIENTS, 500), (presets.SHAPLEY, 3)])
def test_attributions_sum_to_the_change_in_output(name, setting, device):
    classifier = build(name, device)
    ids = torch.tensor([IDS, [101, *[PAD] * 6, 102]], device=device)
    whole, empty = classifier(classifier.embed(ids))[:, 2].tolist()
    values = attribute(Logit(classifier, IDS, WORDS, target=2), setting, 0)
    # The gradient jumps at each kink of sparsemax, which limits the quadrature.
    assert values.sum() == pytest.approx(whole - empty, rel=5e-3 if name == "sparsemax" else 1e-3)


def test_lime_is_captums_own_with_another_surrogate(device):
    logit = Logit(build("dense", device), IDS, WORDS, target=0)
    torch.manual_seed(5)
    theirs = Lime(logit, SkLearnRidge(alpha=1e-3)).attribute(torch.ones(1, 5), n_samples=300)
    assert attribute(logit, (presets.LIME, 300), 5) == pytest.approx(theirs[0].tolist(), abs=1e-5)


@pytest.mark.parametrize("setting", presets.CHEAPEST[:2])
def test_the_seed_alone_decides_the_samples(setting, device):
    logit = Logit(build("dense", device), IDS, WORDS, target=0)
    first, other, again = (attribute(logit, setting, seed) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", MODELS)
def test_padding_does_not_change_a_prediction(name, device):
    classifier = build(name, device)
    ids, mask = padded([IDS, [101, *range(3000, 3040), 102]], device)
    alone = classifier(classifier.embed(ids[:1, : len(IDS)]))
    together = classifier(classifier.embed(ids), mask)
    torch.testing.assert_close(together[:1], alone, atol=1e-4, rtol=0)


def test_sparsemax_attention_has_exact_zeros(device):
    network = build("sparsemax", device).network
    layers = torch.stack(
        network(torch.tensor([IDS], device=device), output_attentions=True).attentions
    )
    assert (layers == 0).float().mean() > 0.3
    assert layers.sum(dim=-1).flatten().tolist() == pytest.approx([1] * 32, abs=1e-5)


def test_fine_tuning_keeps_a_pretrained_sparse_model_sparse(device):
    classifier = build("dense", device)
    weight = classifier.network.bert.encoder.layer[0].output.dense.weight
    weight.data[:, ::2] = 0
    before = weight.detach().clone()
    model = presets.Model(presets.TINY_BERT, 2, 2, sparsity=presets.PRETRAINED_SPARSE)
    training.train(classifier, model, [IDS, IDS[:4]], [0, 1])
    assert torch.equal(weight == 0, before == 0)
    assert not torch.equal(weight, before)
