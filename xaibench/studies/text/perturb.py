"""The texts to explain: their near-synonym perturbations, and their perplexity."""

import random
from collections import Counter
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from xaibench.studies.text.encoding import NO_WORD, Encoded, pretrained
from xaibench.studies.text.presets import SIMILARITY_CHECKPOINT

SWAPPED_SHARE = 0.1
NEIGHBOURS = 5
MIN_SIMILARITY = 0.9
MIN_WORDS = 8
ROUNDS = 6


@dataclass(frozen=True)
class Sample:
    """A test text. `variants` holds the text itself, and then each perturbation."""

    variants: list[Encoded]
    similarity: float
    perplexity: float


class Perturber:
    """Swaps words for their neighbours in MiniLM's embeddings, and checks the sense with MiniLM."""

    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.encoder = pretrained(AutoModel, SIMILARITY_CHECKPOINT).to(device)
        vocabulary = pretrained(AutoTokenizer, SIMILARITY_CHECKPOINT).get_vocab()
        self.whole_words = sorted(
            token for word, token in vocabulary.items() if len(word) > 1 and word.isalpha()
        )
        self.row_of = {token: row for row, token in enumerate(self.whole_words)}
        table = self.encoder.get_input_embeddings().weight.detach()
        self.vectors = normalize(table[self.whole_words])
        self.known_neighbours: dict[int, list[int]] = {}

    def neighbours(self, token: int) -> list[int]:
        if token not in self.known_neighbours:
            nearest = (self.vectors @ self.vectors[self.row_of[token]]).topk(NEIGHBOURS + 1).indices
            self.known_neighbours[token] = [self.whole_words[row] for row in nearest[1:].tolist()]
        return self.known_neighbours[token]

    def perturb(self, text: Encoded, count: int, seed: int) -> dict[tuple[int, ...], float]:
        """`count` distinct perturbations with their similarities, or none if too few pass.

        One-token words are swapped for one-token words, so that positions still line up.
        """
        pieces = Counter(word for word in text.words if word != NO_WORD)
        places = [
            place
            for place, (token, word) in enumerate(zip(text.ids, text.words, strict=True))
            if pieces[word] == 1 and token in self.row_of
        ]
        swaps = max(1, round(SWAPPED_SHARE * len(pieces)))
        if len(pieces) < MIN_WORDS or len(places) < swaps:
            return {}
        rng = random.Random(seed)
        passed: dict[tuple[int, ...], float] = {}
        for _ in range(ROUNDS):
            drawn = [list(text.ids) for _ in range(count)]
            for ids in drawn:
                for place in rng.sample(places, swaps):
                    ids[place] = rng.choice(self.neighbours(ids[place]))
            meanings = self._meanings([text.ids, *drawn], text.types)
            for ids, similarity in zip(drawn, (meanings[1:] @ meanings[0]).tolist(), strict=True):
                if similarity >= MIN_SIMILARITY:
                    passed[tuple(ids)] = similarity
                if len(passed) == count:
                    return passed
        return {}

    @torch.no_grad()
    def _meanings(self, rows: list[list[int]], types: list[int]) -> Tensor:
        ids, token_types = torch.tensor([rows, [types] * len(rows)], device=self.device)
        states = self.encoder(ids, token_type_ids=token_types).last_hidden_state
        return normalize(states.mean(dim=1))


class LanguageModel:
    def __init__(self, checkpoint: str, device: torch.device) -> None:
        self.device = device
        self.tokenizer = pretrained(AutoTokenizer, checkpoint)
        self.model = pretrained(AutoModelForCausalLM, checkpoint).to(device)

    @torch.no_grad()
    def perplexity(self, text: str) -> float:
        # The leading marker lets the first word count too.
        tokens = self.tokenizer(self.tokenizer.bos_token + text, truncation=True).input_ids
        ids = torch.tensor([tokens], device=self.device)
        return float(self.model(ids, labels=ids).loss.exp())
