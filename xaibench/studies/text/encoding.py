"""Texts as tokens grouped into words. Every model of the study shares BERT's uncased vocabulary."""

from dataclasses import dataclass
from typing import Any

import torch
import transformers
from torch import Tensor

from xaibench.core.errors import InputError

PAD = 0
VOCABULARY = 30_522
NO_WORD = -1
MAX_PART_TOKENS = 250  # so that a pair fits BERT's 512 positions


@dataclass(frozen=True)
class Encoded:
    text: str
    ids: list[int]
    types: list[int]  # BERT's token type ids: 1 in the second part of a pair, otherwise 0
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
        kept = []
        for part, piece in zip(parts, pieces, strict=True):
            piece.truncate(sum(word < max_words // len(parts) for word in piece.word_ids))
            kept.append(part[: piece.offsets[-1][1]] if len(piece) else "")
        # The tokenizer itself adds [CLS] and [SEP], and gives each token its type.
        whole = tokenizer.backend_tokenizer.post_processor.process(*pieces)
        # It numbers the words of each part from 0, where we number them straight through.
        first_word = 0, len(set(pieces[0].word_ids))
        words = [
            NO_WORD if word is None else first_word[part] + word
            for part, word in zip(whole.type_ids, whole.word_ids, strict=True)
        ]
        encoded.append(Encoded(" ".join(kept), whole.ids, whole.type_ids, words))
    return encoded


def padded(texts: list[Encoded], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """Token ids and token types padded on the right, and the mask of the real tokens."""
    width = max(len(text.ids) for text in texts)
    ids, types = (
        torch.tensor([row + [PAD] * (width - len(row)) for row in rows], device=device)
        for rows in ([text.ids for text in texts], [text.types for text in texts])
    )
    return ids, types, ids != PAD
