"""Runs a preset: perturbs the texts, trains the models and explains, skipping what is stored."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import astuple, replace
from functools import cached_property, partial
from itertools import product
from statistics import fmean
from typing import Any

import pandas as pd
import torch
from scipy.stats import binomtest
from transformers import AutoTokenizer

from xaibench.core.errors import InputError
from xaibench.scoring.stability import stability_chance, stability_score
from xaibench.studies.text.encoding import Encoded, encode, pretrained
from xaibench.studies.text.explainers import Logit, attribute
from xaibench.studies.text.models import Classifier, build, zero_share
from xaibench.studies.text.outcome import Outcome
from xaibench.studies.text.perturb import MIN_WORDS, LanguageModel, Perturber, Sample
from xaibench.studies.text.presets import (
    PRETRAINED_SPARSE,
    SIMILARITY_CHECKPOINT,
    SPARSE_CHECKPOINT,
    Measurement,
    Model,
    Preset,
    Setting,
    stream,
)
from xaibench.studies.text.store import Store
from xaibench.studies.text.tasks import Task
from xaibench.studies.text.training import predict, train

# Called with what is being done, the steps finished and the steps in all.
Progress = Callable[[str, int, int], None]


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA GPU here: use --device cpu.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Study:
    def __init__(
        self, preset: Preset, tasks: dict[str, Task], store: Store, device: torch.device
    ) -> None:
        self.preset, self.tasks, self.store, self.device = preset, tasks, store, device
        self.measurements = [part for part in preset.measurements if part.model.task in tasks]
        self.encoded: dict[tuple[str, str, int], list[Encoded]] = {}
        self.notes: list[str] = []
        store.require("preset", [preset.name, preset.max_words, preset.perturbations])
        for name, task in tasks.items():
            store.require(f"data set for {name}", task.fingerprint())

    def run(self, progress: Progress = lambda *_: None) -> Outcome:
        self._check_checkpoints()
        samples = {}
        for task in dict.fromkeys(part.model.task for part in self.measurements):
            progress(f"Perturbing {task}", 0, 1)
            samples[task] = self._samples(task)
        by_model: dict[tuple[int, Model], list[Measurement]] = defaultdict(list)
        for part in self.measurements:
            for seed in range(part.seeds):
                by_model[seed, part.model].append(part)
        models, rows = [], []
        # Seed by seed, so that a stopped run can be reported with fewer seeds.
        for done, (seed, model) in enumerate(sorted(by_model, key=lambda pair: pair[0])):
            progress(f"{model.task}, {model.name}, seed {seed}", done, len(by_model))
            trained = TrainedModel(self, model, seed)
            models.append(trained.describe())
            if models[-1]["learned"]:
                for part in by_model[seed, model]:
                    rows += trained.explain(part, samples[model.task])
            trained.weights.unlink(missing_ok=True)
        progress("Done", len(by_model), len(by_model))
        texts = [
            {"task": task, "text": number, "words": max(sample.variants[0].words) + 1}
            | {"similarity": sample.similarity, "perplexity": sample.perplexity}
            for task, chosen in samples.items()
            for number, sample in enumerate(chosen)
        ]
        return Outcome.of(rows, pd.DataFrame(models), pd.DataFrame(texts), self.notes)

    @cached_property
    def tokenizer(self) -> Any:
        return pretrained(AutoTokenizer, SIMILARITY_CHECKPOINT)

    @cached_property
    def perturber(self) -> Perturber:
        return Perturber(self.device)

    @cached_property
    def language_model(self) -> LanguageModel:
        return LanguageModel(self.preset.language_model, self.device)

    def split(self, task: str, split: str, rows: int) -> tuple[list[Encoded], list[int]]:
        """The first rows of a task's "train" or "test" split, and their class numbers."""
        examples = getattr(self.tasks[task], split)[:rows]
        if (task, split, rows) not in self.encoded:
            texts = [example.parts for example in examples]
            self.encoded[task, split, rows] = encode(self.tokenizer, texts, self.preset.max_words)
        classes = self.tasks[task].classes
        return self.encoded[task, split, rows], [classes.index(e.label) for e in examples]

    def test_split(self, task: str) -> tuple[list[Encoded], list[int]]:
        return self.split(task, "test", len(self.tasks[task].test))

    def _check_checkpoints(self) -> None:
        """Find out now, not hours in, that a model is missing or is not what the study needs."""
        for checkpoint in sorted({part.model.checkpoint for part in self.measurements} - {""}):
            try:
                vocabulary = pretrained(AutoTokenizer, checkpoint).get_vocab()
            except InputError as error:
                if checkpoint != SPARSE_CHECKPOINT:
                    raise
                self.notes.append(f"Pretrained sparsity is left out. {error}")
                self.measurements = [
                    part for part in self.measurements if part.model.checkpoint != checkpoint
                ]
                continue
            if vocabulary != self.tokenizer.get_vocab():
                raise InputError(f"{checkpoint!r} must use the vocabulary of uncased BERT.")
        for checkpoint in {
            r.model.checkpoint for r in self.measurements if r.model.sparsity == PRETRAINED_SPARSE
        }:
            if (zeros := zero_share(checkpoint)) < 0.5:
                raise InputError(
                    f"{checkpoint!r} is not sparse: {zeros:.0%} of its weights are zero, and "
                    "--sparse-model needs at least half."
                )

    def _samples(self, task: str) -> list[Sample]:
        """The first test texts that can be perturbed."""
        wanted = max(part.texts for part in self.measurements if part.model.task == task)
        samples: list[Sample] = []
        for row, text in enumerate(self.test_split(task)[0]):
            if stored := self.store.keep(("text", task, row), partial(self._sample, text)):
                variants = [replace(text, ids=ids) for ids in stored["variants"]]
                samples.append(Sample(variants, stored["similarity"], stored["perplexity"]))
            if len(samples) == wanted:
                break
        if not samples:
            raise InputError(
                f"No test text of {task} can be perturbed: the study needs English texts of at "
                f"least {MIN_WORDS} words."
            )
        if skipped := row + 1 - len(samples):
            self.notes.append(
                f"{task}: {skipped} of {row + 1} test texts were passed over, as too short or "
                "without enough perturbations that pass the similarity check."
            )
        return samples

    def _sample(self, text: Encoded) -> dict[str, Any]:
        perturbed = self.perturber.perturb(text, self.preset.perturbations, stream(text.ids))
        if not perturbed:
            return {}
        return {
            "variants": [text.ids, *perturbed],
            "similarity": fmean(perturbed.values()),
            "perplexity": self.language_model.perplexity(text.text),
        }


class TrainedModel:
    """One seed of one model. It is only loaded or trained if some of its work is not stored."""

    def __init__(self, study: Study, model: Model, seed: int) -> None:
        self.study, self.model = study, model
        self.key = (*astuple(model), seed)
        self.weights = study.store.folder / f"weights-{stream(*self.key):x}.pt"
        self.labels = {
            "task": model.task,
            "model": model.name,
            "kind": model.kind,
            "sparsity": model.sparsity,
            "seed": seed,
        }

    @cached_property
    def classifier(self) -> Classifier:
        study, model = self.study, self.model
        torch.manual_seed(stream(*self.key))
        classifier = build(model, len(study.tasks[model.task].classes)).to(study.device)
        if self.weights.exists():
            classifier.load_state_dict(torch.load(self.weights, map_location=study.device))
        else:
            texts, labels = study.split(model.task, "train", model.rows)
            train(classifier, model, texts, labels)
            unfinished = self.weights.with_suffix(".part")
            torch.save(classifier.state_dict(), unfinished)
            unfinished.replace(self.weights)
        return classifier.eval().requires_grad_(False)

    def describe(self) -> dict[str, Any]:
        measured = self.study.store.keep(("model", *self.key), self._measure)
        return {**self.labels, **measured}

    def explain(self, part: Measurement, samples: list[Sample]) -> list[dict[str, Any]]:
        rows = []
        for setting, (text, sample) in product(part.settings, enumerate(samples[: part.texts])):
            key = ("explanation", *self.key, *setting, text)
            scored = self.study.store.keep(key, partial(self._score, setting, sample, key))
            place = {"explainer": setting[0], "setting": setting[1], "text": text}
            rows.append({"experiment": part.experiment, **self.labels, **place, **scored})
        return rows

    def _measure(self) -> dict[str, Any]:
        texts, labels = self.study.test_split(self.model.task)
        predicted = predict(self.classifier, texts)
        right = sum(a == b for a, b in zip(predicted, labels, strict=True))
        majority = max(Counter(labels).values()) / len(labels)
        return {
            "parameters": sum(weight.numel() for weight in self.classifier.parameters()),
            "accuracy": right / len(labels),
            "majority": majority,
            # Explanations of a model that only guesses would say nothing about its kind.
            "learned": bool(binomtest(right, len(labels), majority, "greater").pvalue < 0.01),
        }

    def _score(self, setting: Setting, sample: Sample, key: tuple[object, ...]) -> dict[str, Any]:
        target, *others = predict(self.classifier, sample.variants)
        # Each variant gets its own random stream, as it would from a user who explained it alone.
        reference, *perturbed = (
            attribute(Logit(self.classifier, text, target), setting, stream(key, text.ids))
            for text in sample.variants
        )
        return {
            "stability": stability_score(reference, perturbed),
            "chance": stability_chance(reference, len(perturbed)),
            "flipped": fmean(other != target for other in others),
            "attributions": reference.tolist(),
        }
