"""Texts as tokens grouped into words. Every model of the study shares BERT's uncased vocabulary."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor

from xaibench.core.errors import InputError

PAD, CLS, SEP = 0, 101, 102
VOCABULARY = 30_522
NO_WORD = -1
MAX_PART_TOKENS = 250  # so that a pair fits BERT's 512 positions


@dataclass(frozen=True)
class Encoded:
    text: str
    ids: list[int]
    words: list[int]  # the word that each token belongs to


def pretrained(loader: Any, checkpoint: str, **options: Any) -> Any:
    """Load from the hub or a folder, without transformers' reports on unused weights."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return loader.from_pretrained(checkpoint, **options)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the model {checkpoint!r} from the Hugging Face hub or a folder: "
            f"{str(error).splitlines()[0]}"
        ) from error


def encode(tokenizer: Any, texts: list[tuple[str, ...]], max_words: int) -> list[Encoded]:
    """Cut each text to its first words. The two parts of a pair get half of them each."""
    options = {"add_special_tokens": False, "split_special_tokens": True, "truncation": True}
    columns = [
        tokenizer(list(column), max_length=MAX_PART_TOKENS, **options).encodings
        for column in zip(*texts, strict=True)
    ]
    encoded = []
    for parts, *pieces in zip(texts, *columns, strict=True):
        kept, ids, words = [], [CLS], [NO_WORD]
        for part, piece in zip(parts, pieces, strict=True):
            first = max(words) + 1
            own = [first + word for word in piece.word_ids if word < max_words // len(parts)]
            kept.append(part[: piece.offsets[len(own) - 1][1]] if own else "")
            ids += [*piece.ids[: len(own)], SEP]
            words += [*own, NO_WORD]
        encoded.append(Encoded(" ".join(kept), ids, words))
    return encoded


def padded(rows: list[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids padded on the right, and the mask of the real ones."""
    width = max(map(len, rows))
    ids = torch.tensor([row + [PAD] * (width - len(row)) for row in rows], device=device)
    return ids, ids != PAD
