"""The three classification tasks, from the Hugging Face hub or from files."""

import hashlib
import random
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from xaibench.core.errors import InputError
from xaibench.studies.text.datafile import Example, read_examples, tidy
from xaibench.studies.text.presets import MAIN_TASK

HELD_OUT = 1000
MIN_ROWS = 20


@dataclass(frozen=True)
class Source:
    repository: str
    test_split: str
    columns: tuple[str, ...]
    classes: tuple[str, ...]


SOURCES = {
    "ag-news": Source(
        "fancyzhx/ag_news", "test", ("text",), ("world", "sports", "business", "sci/tech")
    ),
    "sst2": Source("stanfordnlp/sst2", "validation", ("sentence",), ("negative", "positive")),
    "mnli": Source(
        "nyu-mll/multi_nli",
        "validation_matched",
        ("premise", "hypothesis"),
        ("entailment", "neutral", "contradiction"),
    ),
}


@dataclass(frozen=True)
class Task:
    """Shuffled training and test rows that share no text."""

    train: list[Example]
    test: list[Example]
    classes: list[str]

    def fingerprint(self) -> str:
        return hashlib.sha256(repr((self.train, self.test)).encode()).hexdigest()


def load_tasks(names: Iterable[str], data: list[str], test_data: list[str]) -> dict[str, Task]:
    """The named tasks from the hub, or if there are files, only the tasks that they hold."""
    train_files, test_files = _by_task("--data", data), _by_task("--test-data", test_data)
    for name in test_files.keys() - train_files.keys():
        raise InputError(f"--test-data for {name} needs training rows too: add --data {name}=FILE.")
    if not train_files:
        return {name: _from_hub(name) for name in names}
    if MAIN_TASK not in train_files:
        raise InputError(f"Every experiment runs on {MAIN_TASK}: add --data FILE for it.")
    return {
        name: _task(
            name,
            _from_file(name, path),
            _from_file(name, test_files[name]) if name in test_files else None,
        )
        for name, path in train_files.items()
    }


def _by_task(option: str, values: list[str]) -> dict[str, Path]:
    files = {}
    for value in values:
        name, named, path = value.partition("=")
        if not named or Path(value).exists():
            name, path = MAIN_TASK, value
        if name not in SOURCES:
            raise InputError(
                f"Unknown task {name!r} in {option}: choose from {', '.join(SOURCES)}."
            )
        if name in files:
            raise InputError(
                f"{option} has two files for {name}: write TASK=FILE for another task, and give a "
                "test set with --test-data."
            )
        files[name] = Path(path).expanduser()
    return files


def _from_hub(name: str) -> Task:
    import datasets

    source = SOURCES[name]
    try:
        splits = datasets.load_dataset(source.repository)
    except OSError as error:
        raise InputError(
            f"Cannot load {source.repository} from the Hugging Face hub ({type(error).__name__}): "
            f"check the connection, or give a CSV or TSV file with --data {name}=FILE."
        ) from error
    train, test = (
        [
            Example(tuple(tidy(row[c]) for c in source.columns), source.classes[row["label"]])
            for row in splits[split].select_columns([*source.columns, "label"]).to_list()
            if row["label"] >= 0  # the hub marks a row without an agreed label with −1
        ]
        for split in ("train", source.test_split)
    )
    return _task(name, train, test)


def _from_file(name: str, path: Path) -> list[Example]:
    source, examples = SOURCES[name], read_examples(path)
    pairs = len(source.columns) == 2
    if pairs and len(examples[0].parts) != 2:
        raise InputError(f"{path} needs two text columns for {name}: premise and hypothesis.")
    # Copies of these tasks name their classes, or count them from 0 or from 1.
    labels, names = {example.label for example in examples}, {}
    for start in (0, 1):
        numbered = {str(number): label for number, label in enumerate(source.classes, start)}
        if labels == numbered.keys():
            names = numbered
    return [
        Example(parts if pairs else (tidy(" ".join(parts)),), names.get(label, label))
        for parts, label in examples
    ]


def _task(name: str, train: list[Example], test: list[Example] | None) -> Task:
    train = _shuffled(train)
    test = train[: min(HELD_OUT, len(train) // 5)] if test is None else _shuffled(test)
    test = test[:HELD_OUT]
    # A test text may carry a title that its copy among the training rows lacks.
    endings = {_ending(example) for example in test}
    train = [example for example in train if _ending(example) not in endings]
    if min(len(train), len(test)) < MIN_ROWS:
        raise InputError(
            f"{name} has {len(train)} training and {len(test)} test texts once repeats are "
            f"dropped, and needs {MIN_ROWS} of each: without --test-data, a fifth is held out."
        )
    classes = sorted({example.label for example in train})
    for label in sorted({example.label for example in test} - set(classes)):
        raise InputError(
            f"The test label {label!r} of {name} is not among its training labels "
            f"({', '.join(classes)}): spell them the same way in both."
        )
    return Task(train, test, classes)


def _ending(example: Example) -> tuple[str, ...]:
    return tuple(part.casefold()[-80:] for part in example.parts)


def _shuffled(examples: list[Example]) -> list[Example]:
    """One row for each text, in an order that does not depend on the file's."""
    distinct = list({example.parts: example for example in sorted(examples)}.values())
    random.Random(0).shuffle(distinct)
    return distinct
