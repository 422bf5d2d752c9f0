"""What each preset trains and explains."""

import hashlib
from dataclasses import dataclass, replace
from itertools import product

MAIN_TASK = "ag-news"
OTHER_TASKS = ("sst2", "mnli")

TWO_LAYER, LSTM, TINY_BERT, DISTILBERT = "2-layer", "LSTM", "tiny BERT", "DistilBERT"
DENSE, SPARSEMAX, PRETRAINED_SPARSE = "dense", "sparsemax", "pretrained sparse"
LIME, SHAPLEY, GRADIENTS = "LIME", "Shapley", "Integrated Gradients"

CHECKPOINTS = {
    TINY_BERT: "google/bert_uncased_L-2_H-128_A-2",
    DISTILBERT: "distilbert/distilbert-base-uncased",
}
SPARSE_CHECKPOINT = "Intel/distilbert-base-uncased-sparse-90-unstructured-pruneofa"
SIMILARITY_CHECKPOINT = "sentence-transformers/all-MiniLM-L6-v2"

# An explainer, with its number of samples, permutations or steps.
Setting = tuple[str, int]
LIME_SWEEP = ((LIME, 100), (LIME, 1000), (LIME, 5000))
SHAPLEY_SWEEP = ((SHAPLEY, 25), (SHAPLEY, 100), (SHAPLEY, 1000))
GRADIENTS_SWEEP = ((GRADIENTS, 50), (GRADIENTS, 500))
CHEAPEST = ((LIME, 100), (SHAPLEY, 25), (GRADIENTS, 50))


@dataclass(frozen=True)
class Model:
    """A classifier and its training. Transformers start from `checkpoint`, the rest from noise."""

    kind: str
    epochs: int
    rows: int
    embedding: int = 0
    hidden: int = 0
    checkpoint: str = ""
    sparsity: str = DENSE
    task: str = MAIN_TASK

    @property
    def name(self) -> str:
        shape = self.sparsity if self.checkpoint else f"{self.embedding}x{self.hidden}"
        return f"{self.kind} {shape}, epochs {self.epochs}"


@dataclass(frozen=True)
class Measurement:
    """Part of an experiment: explain `texts` texts with each setting, on `seeds` trainings."""

    experiment: str
    model: Model
    settings: tuple[Setting, ...]
    seeds: int
    texts: int


@dataclass(frozen=True)
class Preset:
    name: str
    measurements: tuple[Measurement, ...]
    max_words: int
    bins: int
    language_model: str = "openai-community/gpt2"
    perturbations: int = 10

    def capped(self, seeds: int | None, texts: int | None) -> "Preset":
        measurements = tuple(
            replace(
                part,
                seeds=min(part.seeds, seeds or part.seeds),
                texts=min(part.texts, texts or part.texts),
            )
            for part in self.measurements
        )
        return replace(self, measurements=measurements)

    def with_sparse_model(self, checkpoint: str) -> "Preset":
        """Add a pretrained sparse DistilBERT beside each dense one of the sparsity experiment.

        If that experiment has no dense DistilBERT to compare it with, a small one is added too.
        """
        distilbert = [part for part in self.measurements if part.model.kind == DISTILBERT]
        dense = [r for r in distilbert if (r.experiment, r.model.sparsity) == ("sparsity", DENSE)]
        dense = dense or [Measurement("sparsity", _SMALL_DISTILBERT, ((GRADIENTS, 50),), 2, 8)]
        sparse = [
            replace(r, model=replace(r.model, checkpoint=checkpoint, sparsity=PRETRAINED_SPARSE))
            for r in dense
        ]
        kept = [part for part in self.measurements if part.model.sparsity != PRETRAINED_SPARSE]
        return replace(self, measurements=tuple(dict.fromkeys([*kept, *dense, *sparse])))


def stream(*parts: object) -> int:
    """A random seed hashed from its purpose, so that no result depends on what ran before it."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:7])


def _transformer(kind: str, epochs: int, rows: int) -> Model:
    return Model(kind, epochs, rows, checkpoint=CHECKPOINTS[kind])


def _measure(
    experiment: str, models: list[Model], settings: tuple[Setting, ...], seeds: int, texts: int
) -> tuple[Measurement, ...]:
    return tuple(Measurement(experiment, model, settings, seeds, texts) for model in models)


def _dense_and_sparsemax(model: Model, *tasks: str) -> list[Model]:
    return [replace(model, task=t, sparsity=s) for t, s in product(tasks, (DENSE, SPARSEMAX))]


_SMALL_DISTILBERT = _transformer(DISTILBERT, 1, 1000)


def _smoke() -> Preset:
    two_layer, lstm = (Model(kind, 4, 2000, 16, 16) for kind in (TWO_LAYER, LSTM))
    tiny = _transformer(TINY_BERT, 1, 2000)
    models = [two_layer, replace(two_layer, embedding=32, hidden=64), lstm, tiny]
    sweep = (*LIME_SWEEP[:2], *GRADIENTS_SWEEP)
    measurements = (
        *_measure("settings", [two_layer], sweep, 2, 4),
        *_measure("size", models, CHEAPEST, 2, 4),
        *_measure("perplexity", [two_layer], CHEAPEST, 2, 8),
        *_measure("sparsity", _dense_and_sparsemax(tiny, MAIN_TASK), CHEAPEST, 2, 4),
        *_measure("agreement", models, CHEAPEST, 2, 4),
    )
    return Preset(
        "smoke", measurements, max_words=12, bins=3, language_model="distilbert/distilgpt2"
    )


def _small() -> Preset:
    """Each comparison gets the seeds and texts that a pilot on other texts said it would need.

    DistilBERT is left out: it costs 100 times as much as tiny BERT, and a few texts decide nothing.
    """
    two_layer, lstm = (Model(kind, 3, 9000, 16, 32) for kind in (TWO_LAYER, LSTM))
    larger = [replace(two_layer, embedding=128, hidden=256), replace(lstm, embedding=64, hidden=96)]
    tiny = _transformer(TINY_BERT, 1, 9000)
    measurements = (
        *_measure("settings", [two_layer, lstm], (*LIME_SWEEP, *GRADIENTS_SWEEP), 5, 40),
        *_measure("settings", [tiny], ((LIME, 100), (LIME, 5000)), 3, 20),
        *_measure("settings", [tiny], GRADIENTS_SWEEP, 3, 5),
        *_measure("settings", [two_layer], SHAPLEY_SWEEP, 3, 20),
        *_measure("size", [two_layer, lstm, *larger], CHEAPEST, 5, 300),
        *_measure("size", [tiny], CHEAPEST, 4, 60),
        *_measure("perplexity", [two_layer, lstm], CHEAPEST, 4, 900),
        *_measure("sparsity", _dense_and_sparsemax(tiny, MAIN_TASK), CHEAPEST, 3, 20),
        *_measure("sparsity", _dense_and_sparsemax(tiny, *OTHER_TASKS), CHEAPEST, 3, 24),
        *_measure("agreement", [two_layer, lstm, *larger, tiny], CHEAPEST, 4, 60),
    )
    return Preset("small", measurements, max_words=20, bins=4)


def _paper() -> Preset:
    rows = 400_000  # all of the largest task, MNLI
    grid = product((TWO_LAYER, LSTM), (2, 5, 10), (32, 128, 512), (32, 128, 512))
    models = [Model(kind, epochs, rows, width, hidden) for kind, epochs, width, hidden in grid]
    models += [_transformer(kind, epochs, rows) for kind in CHECKPOINTS for epochs in (1, 2, 3)]
    distilbert = _transformer(DISTILBERT, 2, rows)
    typical = [Model(kind, 5, rows, 128, 128) for kind in (TWO_LAYER, LSTM)]
    typical += [_transformer(TINY_BERT, 2, rows), distilbert]
    sweep = (*LIME_SWEEP, *SHAPLEY_SWEEP, *GRADIENTS_SWEEP)
    usual = ((LIME, 1000), (SHAPLEY, 25), (GRADIENTS, 50))
    sparsity = _dense_and_sparsemax(distilbert, MAIN_TASK, *OTHER_TASKS)
    measurements = (
        *_measure("settings", typical, sweep, 30, 300),
        *_measure("size", models, usual, 30, 300),
        *_measure("perplexity", typical, usual, 30, 300),
        *_measure("sparsity", sparsity, usual, 30, 300),
        *_measure("agreement", typical, sweep, 30, 300),
        *_measure("agreement", [m for m in models if m not in typical], usual, 30, 300),
    )
    return Preset("paper", measurements, max_words=128, bins=8).with_sparse_model(SPARSE_CHECKPOINT)


PRESETS = {preset.name: preset for preset in (_smoke(), _small(), _paper())}
