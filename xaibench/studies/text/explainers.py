"""LIME, Shapley sampling and Integrated Gradients through Captum, batched and word by word.

All three explain one class's logit against the same baseline: each word replaced by [PAD].
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from captum._utils.models.linear_model import SkLearnRidge
from captum.attr import IntegratedGradients, LimeBase, ShapleyValueSampling
from numpy.typing import NDArray
from torch import Tensor

from xaibench.studies.text.encoding import NO_WORD, PAD
from xaibench.studies.text.models import Classifier
from xaibench.studies.text.presets import GRADIENTS, LIME, SHAPLEY, Setting

# Tokens in one batch. On a CPU larger batches leave the cache and slow down again.
CPU_TOKENS, GPU_TOKENS = 2048, 32_768


class Logit:
    """One class's logit for one text, as a function of which words are kept."""

    def __init__(self, classifier: Classifier, ids: list[int], words: list[int], target: int):
        self.classifier, self.target = classifier, target
        self.device = classifier.embed.weight.device
        self.ids = torch.tensor(ids, device=self.device)
        self.words = torch.tensor(words, device=self.device)
        self.special = self.words == NO_WORD
        self.count = max(words) + 1

    def embedded(self, kept: Tensor) -> Any:
        present = kept.to(self.device).bool()[:, self.words] | self.special
        return self.classifier.embed(torch.where(present, self.ids, PAD))

    def of_embedded(self, embedded: Tensor) -> Any:
        return self.classifier(embedded)[:, self.target]

    def __call__(self, kept: Tensor) -> Any:
        # Captum's bookkeeping is many tiny operations, which are quicker off the GPU.
        return self.of_embedded(self.embedded(kept)).cpu()


def attribute(logit: Logit, setting: Setting, seed: int) -> NDArray[np.float64]:
    """One attribution for each word."""
    explainer, effort = setting
    tokens = CPU_TOKENS if logit.device.type == "cpu" else GPU_TOKENS
    torch.default_generator.manual_seed(seed)
    values = _EXPLAINERS[explainer](logit, effort, max(1, tokens // len(logit.ids)))
    return np.array(values.flatten().tolist())


def _lime(logit: Logit, samples: int, batch: int) -> Any:
    """Captum's `Lime`, with its coin flips and cosine kernel worked out for all samples at once.

    The surrogate is all but unpenalised: Captum's default lasso would shrink and zero the weights.
    """
    kept = torch.bernoulli(torch.full((samples, 1, logit.count), 0.5))
    distances = 1 - kept.mean(dim=2).sqrt()
    weights = iter(torch.exp(-(distances**2) / 2))

    def draws(_: Tensor) -> Iterator[Tensor]:
        yield from kept

    lime = LimeBase(
        logit,
        SkLearnRidge(alpha=1e-3),
        similarity_func=lambda *_: next(weights),
        perturb_func=draws,
        perturb_interpretable_space=True,
        from_interp_rep_transform=lambda sample, _: sample,
        to_interp_rep_transform=None,
    )
    whole = torch.ones(1, logit.count)
    return lime.attribute(whole, n_samples=samples, perturbations_per_eval=batch)


def _shapley(logit: Logit, permutations: int, batch: int) -> Any:
    return ShapleyValueSampling(logit).attribute(
        torch.ones(1, logit.count), n_samples=permutations, perturbations_per_eval=batch
    )


def _gradients(logit: Logit, steps: int, batch: int) -> Any:
    whole = torch.ones(1, logit.count)
    by_token = IntegratedGradients(logit.of_embedded).attribute(
        logit.embedded(whole).detach(),
        logit.embedded(0 * whole).detach(),
        n_steps=steps,
        internal_batch_size=batch if steps > batch else None,
    )
    in_word = logit.words[:, None] == torch.arange(logit.count, device=logit.device)
    return by_token.sum(dim=2).double() @ in_word.double()


_EXPLAINERS = {LIME: _lime, SHAPLEY: _shapley, GRADIENTS: _gradients}
