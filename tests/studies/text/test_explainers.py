from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("torch", reason='needs the "text" extra')
pytest.importorskip("captum", reason="needs Captum to compare with")

import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import IntegratedGradients, Lime, ShapleyValueSampling
from transformers import AutoModelForSequenceClassification, AutoTokenizer, DistilBertConfig

from xaibench.studies.text import models, presets, training
from xaibench.studies.text.encoding import PAD, Encoded, encode, padded
from xaibench.studies.text.explainers import Logit, attribute

IDS = [101, 2000, 2001, 2002, 2003, 2004, 2005, 102]
TEXT = Encoded("", IDS, [0, 0, 0, 0, 0, 1, 1, 1], [-1, 0, 1, 1, 2, 3, 4, -1])
PAIRS = [("A man is playing a xylophone.", "Nobody makes music"), ("It rains", "The street is wet")]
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

    def forward(self, embedded, types, mask=None):
        return 0.7 + embedded.sum(dim=1)


@pytest.mark.parametrize("setting", [*presets.CHEAPEST, (presets.GRADIENTS, 500)])
def test_every_explainer_recovers_a_linear_models_weights(setting, device):
    weights = torch.full((3000, 2), 9.0)
    weights[PAD] = 0
    weights[2000:2006, 1] = torch.tensor([2, -1, -0.5, 0, 0.01, 3])
    logit = Logit(BagOfWords(weights).to(device), TEXT, target=1)
    assert attribute(logit, setting, 0) == pytest.approx([2, -1.5, 0, 0.01, 3], abs=1e-3)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("setting", [(presets.GRADIENTS, 500), (presets.SHAPLEY, 3)])
def test_attributions_sum_to_the_change_in_output(name, setting, device):
    classifier = build(name, device)
    ids, types, _ = padded([TEXT, replace(TEXT, ids=[101, *[PAD] * 6, 102])], device)
    whole, empty = classifier(classifier.embed(ids), types)[:, 2].tolist()
    values = attribute(Logit(classifier, TEXT, target=2), setting, 0)
    # The gradient jumps at each kink of sparsemax, which limits the quadrature.
    assert values.sum() == pytest.approx(whole - empty, rel=5e-3 if name == "sparsemax" else 1e-3)


def captums(logit, explainer, effort):
    whole = torch.ones(1, logit.count)
    if explainer == presets.LIME:
        return Lime(logit, SkLearnRidge(alpha=1e-3)).attribute(whole, n_samples=effort)[0]
    if explainer == presets.SHAPLEY:
        return ShapleyValueSampling(logit).attribute(whole, n_samples=effort)[0]
    ends = logit.embedded(whole), logit.embedded(0 * whole)
    by_token = IntegratedGradients(logit.of_embedded).attribute(*ends, n_steps=effort)[0]
    return torch.stack([by_token[logit.words == word].sum() for word in range(logit.count)])


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("setting", presets.CHEAPEST)
def test_the_same_seed_gives_captums_values(name, setting, device):
    logit = Logit(build(name, device), TEXT, target=0)
    logit.batch = 16
    torch.manual_seed(5)
    theirs = np.array(captums(logit, *setting).tolist())
    assert attribute(logit, setting, 5) == pytest.approx(theirs, abs=1e-4 * abs(theirs).max())


@pytest.mark.parametrize("kind", ["bert", "distilbert"])
def test_a_pair_gets_the_logits_of_the_librarys_own_path(kind, device, tmp_path):
    tokenizer, checkpoint = AutoTokenizer.from_pretrained(TINY), TINY
    if kind == "distilbert":
        config = DistilBertConfig(dim=8, hidden_dim=8, n_layers=1, n_heads=2, initializer_range=0.5)
        AutoModelForSequenceClassification.from_config(config).save_pretrained(tmp_path)
        checkpoint = str(tmp_path)
    classifier = models.Transformer(checkpoint, 3, sparsemax=False).to(device).eval()
    library = AutoModelForSequenceClassification.from_config(classifier.network.config)
    library.load_state_dict(classifier.network.state_dict())
    inputs = tokenizer(*map(list, zip(*PAIRS, strict=True)), padding=True, return_tensors="pt")
    assert inputs["token_type_ids"].any()
    if kind == "distilbert":
        del inputs["token_type_ids"]
    expected = library.to(device).eval()(**inputs.to(device)).logits

    texts = encode(tokenizer, PAIRS, max_words=20)
    ids, types, mask = padded(texts, device)
    torch.testing.assert_close(classifier(classifier.embed(ids), types, mask), expected)
    logit = Logit(classifier, texts[1], target=2)
    assert logit(torch.ones(1, logit.count)).item() == pytest.approx(
        expected[1, 2].item(), abs=1e-5
    )


@pytest.mark.parametrize("setting", presets.CHEAPEST[:2])
def test_the_seed_alone_decides_the_samples(setting, device):
    logit = Logit(build("dense", device), TEXT, target=0)
    first, other, again = (attribute(logit, setting, seed) for seed in (1, 2, 1))
    assert np.array_equal(first, again)
    assert not np.allclose(first, other)


@pytest.mark.parametrize("name", MODELS)
def test_padding_does_not_change_a_prediction(name, device):
    classifier = build(name, device)
    longer = Encoded("", [101, *range(3000, 3040), 102], [0] * 42, [])
    ids, types, mask = padded([TEXT, longer], device)
    alone = classifier(classifier.embed(ids[:1, : len(IDS)]), types[:1, : len(IDS)])
    together = classifier(classifier.embed(ids), types, mask)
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
    training.train(classifier, model, [TEXT, replace(TEXT, ids=IDS[::-1])], [0, 1])
    assert torch.equal(weight == 0, before == 0)
    assert not torch.equal(weight, before)
