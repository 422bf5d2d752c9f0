"""What a block's cells really were, in words, and what a reader must know beside its figures."""

import itertools
from collections.abc import Iterable, Iterator

import pandas as pd

from xaibench.core.model import ACCESS
from xaibench.core.wording import counted, listed
from xaibench.results.blocks import Block
from xaibench.results.records import MODEL_SUITE, REFERENCE, Manifest, ModelFacts
from xaibench.scoring.intervals import SPACE
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import CUSTOM, SUITES

GROUP_NAMES = {
    "dim": "dimension",
    "family": "family",
    "budget": "queries per dimension",
    "order": "interaction order",
}
_REFERENCES = {
    "ideal-slopes": " (made from the key: what one attribution vector can reach)",
    REFERENCE: " (no answer: the score of having learned nothing)",
}
_MOST_LISTED = 8


def heading(block: Block) -> str:
    score = SCORES[block.score]
    within = f" of {block.kind} methods" if block.kind else ""
    return f"{score.title.capitalize()}{within} by {GROUP_NAMES[block.by]}, {score.direction}"


def conditions(block: Block) -> str:
    """The spaces that the means cover, the budget, what a method was given, the key and seeds."""
    cells = block.shared
    if cells.empty:
        return f"no cell of the {block['suite']} suite that every method here has run"
    spaces = cells.drop_duplicates(SPACE)
    families = list(spaces["family"].unique())
    facts = [_scope(block, spaces)]
    if block.by != "budget":
        facts.append(f"{block.budgets[0]:,}·d queries")
    if block["suite"] != MODEL_SUITE:
        of_what = families[0] if len(families) == 1 else f"{len(families)} families"
        facts.append(f"{counted(len(spaces), 'space')} of {of_what}")
    facts.append(
        f"given {ACCESS[block['access']]}" if block["access"] in ACCESS else "access not recorded"
    )
    if len(limits := spaces.loc[spaces["max_order"] < spaces["dim"], "max_order"].unique()):
        facts.append(f"clusters of order up to {_numbers(limits)}")
    if measured := cells[cells["measured"]].groupby(SPACE).ngroups:
        some = f" on {measured:,} of them" if measured < len(spaces) else ""
        facts.append(f"measured key{some}")
    elif block["suite"] == MODEL_SUITE:
        facts.append("exact key")
    seeds = cells["seed"].unique()
    facts.append(
        f"seed {seeds[0]}" if len(seeds) == 1 else f"{len(seeds)} seeds ({_numbers(seeds)})"
    )
    return ", ".join(facts)


def _scope(block: Block, spaces: pd.DataFrame) -> str:
    name, revision = block["suite"], block["revision"]
    families, dims, instances = (set(spaces[field].tolist()) for field in SPACE)
    axes = [
        listed(spaces["family"].unique()),
        f"d = {', '.join(map(str, sorted(dims)))}",
        f"{'instances' if len(instances) > 1 else 'instance'} {_numbers(instances)}",
    ]
    if name == MODEL_SUITE:
        return f"model {block['model']}, {counted(len(spaces), 'row')}, {axes[1]}"
    if name == CUSTOM:
        return f"custom spaces ({'; '.join(axes)})"
    if name not in SUITES or SUITES[name].revision != revision:
        return f"spaces of another release's {name} suite (revision {revision}; {'; '.join(axes)})"
    suite = SUITES[name]
    wanted: list[set[object]] = [set(suite.families), set(suite.dims), set(suite.instances)]
    pairs = list(zip((families, dims, instances), wanted, strict=True))
    unlike = [axis for axis, (run, whole) in zip(axes, pairs, strict=True) if run != whole]
    details = "; ".join([f"revision {revision}", *unlike])
    if instances.isdisjoint(suite.instances):
        return f"tuning instances outside the {name} suite ({details})"
    if not all(run <= whole for run, whole in pairs):
        return f"spaces not all in the {name} suite ({details})"
    if len(spaces) < len(suite.families) * len(suite.dims) * len(suite.instances):
        return f"part of the {name} suite ({details})"
    return f"suite {name} (revision {revision})"


def notes(block: Block, manifest: Manifest) -> list[str]:
    """Sentences for under a table."""
    return [
        *_model_notes(manifest.models.get(block["model"], ModelFacts())),
        *_method_notes(block, manifest),
        *_cell_notes(block),
        *_empty_answers(block),
    ]


def _model_notes(model: ModelFacts) -> Iterator[str]:
    if model.measured_because:
        yield (
            "The key is measured in steps, and can miss a thin flip: "
            f"{model.measured_because.rstrip('.')}."
        )
    if model.fixed_columns:
        yield f"Columns held fixed: {', '.join(model.fixed_columns)}."
    if model.no_flip:
        yield f"Left out: {counted(len(model.no_flip), 'row')} around which nothing flips."
    if model.with_gaps:
        yield f"Left out: {counted(len(model.with_gaps), 'row')} with missing values."


def _method_notes(block: Block, manifest: Manifest) -> Iterator[str]:
    origins = {name: manifest.methods[name] for name in block.methods if name in manifest.methods}
    for name, origin in origins.items():
        if origin.arguments:
            given = (v if k.isdigit() else f"{k}={v}" for k, v in origin.arguments.items())
            yield f"{name} was run with {', '.join(given)}."
    if published := [name for name, origin in origins.items() if origin.published]:
        if own := [name for name in block.methods if name not in published and name != REFERENCE]:
            yield f"Apart from {listed(own)}, the methods are the leaderboard's entries."
        if reported := [name for name in published if origins[name].published != "verified"]:
            yield f"Self-reported, and not verified: {', '.join(reported)}."
    if block.kind and (unstated := [name for name, kind in block.kinds.items() if not kind]):
        yield f"Shown with every kind, as none is recorded: {listed(unstated)}."
    references = [name for name, kind in block.kinds.items() if kind == "reference"]
    if references:
        named = [name + _REFERENCES.get(name, "") for name in references]
        yield f"Shown for reference, and not ranked: {listed(named)}."


def _cell_notes(block: Block) -> Iterator[str]:
    score = SCORES[block.score]
    if block.counts["failures"].any():
        yield f"A failed cell counts as {block.score.replace('_', ' ')} {score.failed:g}."
    else:
        yield "No cell failed."
    if "left out" in block.counts:
        yield "Means leave out the cells that not every method here has run."
    for name in SCORES:
        if block.shared[name].isna().any():
            title = SCORES[name].title.capitalize()
            yield f"{title} is unknown for some cells that release 0.1 stored."


def _empty_answers(block: Block) -> Iterator[str]:
    """A count for each method that answered nothing, and the likely cause."""
    by_cause: dict[str, list[str]] = {}
    sizes = block.cells["method"].value_counts().to_dict()
    for method, silent in block.cells[block.cells["silent"]].groupby("method", sort=False):
        counts = by_cause.setdefault(_cause_of_silence(silent, sizes[method]), [])
        counts.append(f"{method} in {len(silent):,} of {counted(sizes[method], 'cell')}")
    for cause, counts in by_cause.items():
        yield f"Empty answers, which score as no answer does: {', '.join(counts)}. {cause}"


def _cause_of_silence(silent: pd.DataFrame, cells: int) -> str:
    """A method that is silent only now and then works, so its budget is the likelier cause."""
    access, kind = silent["access"].iloc[0], silent["kind"].iloc[0]
    reads_slopes = kind not in ("search", "counterfactual") and len(silent) > cells / 2
    if access == "labels" and reads_slopes:
        return (
            "Likely cause: these models give only labels, so gradients and small changes in "
            "probability are zero. The soft suite gives probabilities, and the gradient suite "
            "gradients."
        )
    if not silent["queries"].any():
        return "Likely cause: no query was made, as when a budget is too small to start with."
    if access == "probabilities" and reads_slopes:
        return (
            "Likely cause: the probabilities did not change where they were probed, as those of "
            "trees do not over a small step. Take larger steps, or use the gradient suite."
        )
    return "Likely cause: no flip or slope was found within the budget."


def _numbers(numbers: Iterable[int]) -> str:
    """Such as ``0–3, 7``."""
    ordered = sorted(map(int, numbers))
    runs = [
        [number for _, number in run]
        for _, run in itertools.groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])
    ]
    if len(runs) > _MOST_LISTED:
        return f"{ordered[0]}–{ordered[-1]}, with gaps"
    return ", ".join(f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
