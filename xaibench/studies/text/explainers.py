"""LIME, Shapley value sampling and Integrated Gradients, with one attribution for each word.

All three explain one class's logit against the same baseline: each word replaced by [PAD].

The paper uses Captum. These give Captum's values from the same seed, which the tests check, but
they handle all samples as arrays. On a small model Captum's loops take far longer than the model.
"""

from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from xaibench.studies.text.encoding import NO_WORD, PAD, Encoded
from xaibench.studies.text.models import Classifier
from xaibench.studies.text.presets import GRADIENTS, LIME, SHAPLEY, Setting

# Tokens in one batch. On a CPU larger batches leave the cache and slow down again.
CPU_TOKENS, GPU_TOKENS = 2048, 32_768
# LIME's fit is all but unpenalised: Captum's default lasso would shrink and zero the weights.
RIDGE = 1e-3


class Logit:
    """One class's logit for one text, as a function of which words are kept."""

    def __init__(self, classifier: Classifier, text: Encoded, target: int) -> None:
        self.classifier, self.target = classifier, target
        self.device = classifier.embed.weight.device
        self.ids, self.types, self.words = torch.tensor(
            [text.ids, text.types, text.words], device=self.device
        )
        self.special = self.words == NO_WORD
        self.count = max(text.words) + 1
        tokens = CPU_TOKENS if self.device.type == "cpu" else GPU_TOKENS
        self.batch = max(1, tokens // len(text.ids))

    def embedded(self, kept: Tensor) -> Any:
        present = kept.to(self.device).bool()[:, self.words] | self.special
        return self.classifier.embed(torch.where(present, self.ids, PAD))

    def of_embedded(self, embedded: Tensor) -> Any:
        return self.classifier(embedded, self.types.expand(len(embedded), -1))[:, self.target]

    @torch.no_grad()
    def __call__(self, kept: Tensor) -> Tensor:
        """The logit for each row of `kept`, which has a column for each word."""
        logits = [self.of_embedded(self.embedded(rows)) for rows in kept.split(self.batch)]
        return torch.cat(logits).cpu()


def attribute(logit: Logit, setting: Setting, seed: int) -> NDArray[np.float64]:
    """One attribution for each word."""
    explainer, effort = setting
    torch.default_generator.manual_seed(seed)
    return np.array(_EXPLAINERS[explainer](logit, effort).tolist())


def _lime(logit: Logit, samples: int) -> Any:
    """Keep each word with probability 1/2, and fit a weighted linear model to the logits."""
    kept = torch.bernoulli(torch.full((samples, logit.count), 0.5)).double()
    cosine_distances = 1 - kept.mean(dim=1).sqrt()
    weights = torch.exp(-(cosine_distances**2) / 2)
    # Centring the samples stands in for an intercept.
    centred = kept - weights @ kept / weights.sum()
    weighted = centred.T * weights
    penalty = RIDGE * torch.eye(logit.count)
    return torch.linalg.solve(weighted @ centred + penalty, weighted @ logit(kept).double())


def _shapley(logit: Logit, permutations: int) -> Any:
    """Put the words back in random orders, and average what each word adds to the logit."""
    # turns[i, word] is that word's place in the i-th order.
    turns = torch.stack([torch.randperm(logit.count) for _ in range(permutations)]).argsort()
    # Every order starts with no word and ends with all of them, so those two are evaluated once.
    empty, whole = logit(torch.tensor([[False], [True]]).expand(2, logit.count)).double()
    kept = turns[:, None, :] < torch.arange(1, logit.count)[:, None]
    between = logit(kept.flatten(end_dim=1)).view(permutations, -1)
    path = torch.cat([empty.expand(permutations, 1), between, whole.expand(permutations, 1)], dim=1)
    return path.diff().gather(1, turns).mean(dim=0)


def _gradients(logit: Logit, steps: int) -> Any:
    """Integrate the gradient along the straight line from the baseline to the text."""
    start, end = logit.embedded(torch.tensor([[False], [True]]).expand(2, logit.count)).detach()
    nodes, weights = (part.to(start).split(logit.batch) for part in _gauss_legendre(steps))
    integral = torch.zeros_like(start)
    for node, weight in zip(nodes, weights, strict=True):
        points = (start + node[:, None, None] * (end - start)).requires_grad_()
        (slopes,) = torch.autograd.grad(logit.of_embedded(points), points, weight)
        integral += slopes.sum(dim=0)
    in_word = logit.words[:, None] == torch.arange(logit.count, device=logit.device)
    return (integral * (end - start)).sum(dim=1).double() @ in_word.double()


@cache
def _gauss_legendre(steps: int) -> tuple[Tensor, Tensor]:
    """The nodes and weights of Gauss-Legendre quadrature on [0, 1]."""
    nodes, weights = np.polynomial.legendre.leggauss(steps)
    return torch.tensor((nodes + 1) / 2), torch.tensor(weights / 2)


_EXPLAINERS = {LIME: _lime, SHAPLEY: _shapley, GRADIENTS: _gradients}
