"""The classifiers. Each takes embeddings rather than ids, so that gradients can reach the words."""

from typing import Any

import entmax
import torch
from torch import Tensor, nn
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
    AutoModel,
    AutoModelForSequenceClassification,
)
from transformers.masking_utils import eager_mask

from xaibench.studies.text.encoding import PAD, VOCABULARY, pretrained
from xaibench.studies.text.presets import LSTM, SPARSEMAX, Model


class Classifier(nn.Module):
    """`forward` maps embedded tokens to logits.

    It also takes their token types, which only BERT reads, and, if the batch is padded, the mask of
    the real tokens.
    """

    embed: nn.Embedding


class TwoLayer(Classifier):
    def __init__(self, embedding: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.embed = _embedding(embedding)
        self.layers = nn.Sequential(
            nn.Linear(embedding, hidden), nn.ReLU(), nn.Linear(hidden, classes)
        )

    def forward(self, embedded: Tensor, types: Tensor, mask: Tensor | None = None) -> Any:
        return self.layers(_mean(embedded, mask))


class Recurrent(Classifier):
    def __init__(self, embedding: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.embed = _embedding(embedding)
        self.lstm = nn.LSTM(embedding, hidden, batch_first=True)
        self.head = nn.Linear(hidden, classes)

    def forward(self, embedded: Tensor, types: Tensor, mask: Tensor | None = None) -> Any:
        # cuDNN has no gradients for an LSTM in evaluation mode. Without dropout the modes agree.
        self.lstm.train(torch.is_grad_enabled())
        return self.head(_mean(self.lstm(embedded)[0], mask))


class Transformer(Classifier):
    def __init__(self, checkpoint: str, classes: int, sparsemax: bool) -> None:
        super().__init__()
        self.network = pretrained(
            AutoModelForSequenceClassification,
            checkpoint,
            num_labels=classes,
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
            attn_implementation=SPARSEMAX if sparsemax else "sdpa",
        )
        self.embed = self.network.get_input_embeddings()
        self.is_bert = self.network.config.model_type == "bert"
        if self.is_bert:
            last_layer = self.network.bert.encoder.layer[-1]
            last_layer.attention.output.register_forward_pre_hook(_first_token_only)

    def forward(self, embedded: Tensor, types: Tensor, mask: Tensor | None = None) -> Any:
        typed = {"token_type_ids": types} if self.is_bert else {}  # DistilBERT has no token types
        return self.network(inputs_embeds=embedded, attention_mask=mask, **typed).logits


def build(model: Model, classes: int) -> Classifier:
    if model.checkpoint:
        return Transformer(model.checkpoint, classes, sparsemax=model.sparsity == SPARSEMAX)
    return (Recurrent if model.kind == LSTM else TwoLayer)(model.embedding, model.hidden, classes)


def zero_share(checkpoint: str) -> float:
    """The share of the weights of a checkpoint's linear layers that are exactly zero."""
    layers = pretrained(AutoModel, checkpoint).modules()
    weights = [layer.weight.flatten() for layer in layers if isinstance(layer, nn.Linear)]
    return float((torch.cat(weights) == 0).float().mean())


def _embedding(size: int) -> nn.Embedding:
    # Small initial vectors keep words that training never saw from swaying a prediction.
    weights = 0.1 * torch.randn(VOCABULARY, size)
    weights[PAD] = 0
    return nn.Embedding(VOCABULARY, size, padding_idx=PAD, _weight=weights)


def _mean(states: Tensor, mask: Tensor | None) -> Tensor:
    if mask is None:
        return states.mean(dim=1)
    return (states * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)


def _first_token_only(module: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """After the last attention BERT's logits depend on [CLS] alone, so skip the other tokens.

    That saves tiny BERT a third of its work. Training is left alone, to keep its dropout draws.
    """
    return inputs if module.training else tuple(states[:, :1] for states in inputs)


def _sparsemax_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, Tensor]:
    scores = query @ key.transpose(2, 3) * scaling
    if attention_mask is not None:
        # The mask adds the least float, which would overflow sparsemax's running sum.
        scores = scores + attention_mask.clamp(min=-1e9)
    weights = nn.functional.dropout(entmax.sparsemax(scores, dim=-1), dropout, module.training)
    return (weights @ value).transpose(1, 2).contiguous(), weights


AttentionInterface.register(SPARSEMAX, _sparsemax_attention)
# Without this, transformers passes no mask to an attention that it does not know.
AttentionMaskInterface.register(SPARSEMAX, eager_mask)
