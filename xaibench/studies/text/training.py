"""Training a classifier, and measuring its accuracy."""

import math

import torch
from torch import nn

from xaibench.studies.text.encoding import Encoded, padded
from xaibench.studies.text.models import Classifier
from xaibench.studies.text.presets import (
    DISTILBERT,
    LSTM,
    PRETRAINED_SPARSE,
    TINY_BERT,
    TWO_LAYER,
    Model,
)

BATCH = 32
LEARNING_RATES = {TWO_LAYER: 1e-2, LSTM: 1e-2, TINY_BERT: 5e-4, DISTILBERT: 1e-4}


def train(classifier: Classifier, model: Model, texts: list[Encoded], labels: list[int]) -> None:
    """AdamW with a short warm-up and a linear decay, drawing on torch's global random stream."""
    device = classifier.embed.weight.device
    targets = torch.tensor(labels, device=device)
    steps = model.epochs * math.ceil(len(texts) / BATCH)
    optimizer = torch.optim.AdamW(classifier.parameters(), LEARNING_RATES[model.kind], fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min(10 * (step + 1) / steps, 1 - step / steps)
    )
    # Fine-tuning would fill in the zeros of a pretrained sparse model, so they are held at zero.
    pruned = [
        (layer.weight, layer.weight == 0)
        for layer in classifier.modules()
        if isinstance(layer, nn.Linear) and model.sparsity == PRETRAINED_SPARSE
    ]
    classifier.train()
    for _ in range(model.epochs):
        for batch in torch.randperm(len(texts)).split(BATCH):
            ids, types, mask = padded([texts[row] for row in batch.tolist()], device)
            logits = classifier(classifier.embed(ids), types, mask)
            nn.functional.cross_entropy(logits, targets[batch]).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            for weight, zeros in pruned:
                weight.data.masked_fill_(zeros, 0)


@torch.no_grad()
def predict(classifier: Classifier, texts: list[Encoded]) -> list[int]:
    labels: list[int] = []
    for start in range(0, len(texts), BATCH):
        ids, types, mask = padded(texts[start : start + BATCH], classifier.embed.weight.device)
        labels += classifier(classifier.embed(ids), types, mask).argmax(dim=1).tolist()
    return labels
