"""Rerun each row of the poster's table, and score the same answers against the real truth."""

import math
import statistics
import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from xaibench.core.errors import InputError, check_choice, check_integer
from xaibench.core.limits import DEFAULT_K, check_seed
from xaibench.core.ranking import Ranking
from xaibench.methods.registry import get_method
from xaibench.scoring.loss import ranking_loss
from xaibench.scoring.score import score
from xaibench.spaces.published import Published
from xaibench.studies.table.dfest import published_dfest
from xaibench.studies.table.poster import POSTER, Row, lies_within

# The version of a record's fields. Raise it when one changes its meaning.
FORMAT = 1
MAX_REPEATS = 1000
BUDGET_PER_DIM = 100
# The methods of the poster's table, by the prefix of their fields in a record.
PUBLISHED = {"dfest": "DFEST", "lime": "LIME", "random": "random"}

Record: TypeAlias = dict[str, Any]


class MethodResult(NamedTuple):
    """What one method answered in one repeat, and what that cost."""

    answer: Ranking
    queries: int
    seconds: float
    flip_share: float = math.nan  # for LIME, the share of its samples that change the label


def check_request(dims: Iterable[int], repeats: int, seed: int) -> list[int]:
    """Refuse a wrong call before any work, and return the dimensions in order, each once."""
    chosen = sorted(set(dims))
    if not chosen:
        raise InputError(f"Give at least one dimension: choose from {', '.join(map(str, POSTER))}.")
    for dim in chosen:
        check_choice("dimension", dim, POSTER)
    check_integer("The number of repeats", repeats, 1, MAX_REPEATS)
    check_seed(seed)
    return chosen


def reproduce_table(
    dims: Iterable[int] = POSTER,
    repeats: int = 5,
    seed: int = 0,
    advance: Callable[[int], None] = lambda dim: None,
) -> list[Record]:
    """One record for each dimension. ``advance`` is told the dimension after each repeat."""
    chosen = check_request(dims, repeats, seed)
    # Compile and import before anything is timed.
    _run_all(Published(2, instance=0), POSTER[2], np.random.default_rng(0))
    records = []
    for dim in chosen:
        space, row = Published(dim, instance=0), POSTER[dim]
        repeated = []
        for repeat in range(repeats):
            # A repeat's stream depends on neither the other dimensions nor the number of repeats.
            repeated.append(_run_all(space, row, np.random.default_rng([dim, repeat, seed])))
            advance(dim)
        runs = {name: [each[name] for each in repeated] for name in repeated[0]}
        settings = {
            "format": FORMAT,
            "dim": dim,
            "repeats": repeats,
            "seed": seed,
            "precursors": row.precursors,
            "clusters": row.clusters,
            "training_rows": row.training_rows,
        }
        records.append(settings | _reproduction(space, row, runs) | _audit(space, runs))
    return records


def _run_all(space: Published, row: Row, rng: np.random.Generator) -> dict[str, MethodResult]:
    # lime loads scikit-learn, which a refused call should not wait for.
    from xaibench.studies.table.lime import published_lime

    dfest_rng, lime_rng = rng.spawn(2)
    start = time.perf_counter()
    answer, queries = published_dfest(space, row.precursors, row.clusters, dfest_rng)
    runs = {"dfest": MethodResult(answer, queries, time.perf_counter() - start)}

    start = time.perf_counter()
    answer, labels = published_lime(space, row.training_rows, lime_rng)
    runs["lime"] = MethodResult(
        answer, len(labels), time.perf_counter() - start, float(labels.mean())
    )

    seed = int(rng.integers(2**63))
    for prefix, name in (("random", "random"), ("empty", "empty"), ("our_dfest", "dfest")):
        method, problem = get_method(name), space.problem(BUDGET_PER_DIM * space.dim, seed)
        start = time.perf_counter()
        answer = method(problem)
        runs[prefix] = MethodResult(
            answer, problem.budget - problem.remaining, time.perf_counter() - start
        )
    return runs


def _reproduction(space: Published, row: Row, runs: dict[str, list[MethodResult]]) -> Record:
    """Losses as the poster computes them: against its key, with no cutting or padding."""
    key = space.published_key()
    record: Record = {}
    for name in PUBLISHED:
        losses = [ranking_loss(key, run.answer) for run in runs[name]]
        record |= {
            f"{name}_loss": statistics.median(losses),
            f"{name}_loss_min": min(losses),
            f"{name}_loss_max": max(losses),
            f"{name}_poster_loss": float(row.losses[name]),
            f"{name}_poster_in_range": lies_within(row.losses[name], min(losses), max(losses)),
            f"{name}_queries": _median_queries(runs[name]),
            f"{name}_seconds": statistics.median(run.seconds for run in runs[name]),
        }
    return record


def _audit(space: Published, runs: dict[str, list[MethodResult]]) -> Record:
    """Losses against the true ranking, how right the key is, and how often LIME's samples flip."""
    key_score = score(space, space.published_key())
    record: Record = {
        "key_in_top_8": round(DEFAULT_K * key_score.precision),
        "key_true_loss": key_score.loss,
        "lime_flip_share": statistics.median(run.flip_share for run in runs["lime"]),
    }
    for name in ("dfest", "lime", "empty", "our_dfest"):
        losses = [score(space, run.answer).loss for run in runs[name]]
        record[f"{name}_true_loss"] = statistics.median(losses)
        record[f"{name}_true_loss_max"] = max(losses)
        record[f"{name}_queries"] = _median_queries(runs[name])
    record["times_fewer_queries"] = record["dfest_queries"] / record["our_dfest_queries"]
    return record


def _median_queries(runs: list[MethodResult]) -> int:
    return round(statistics.median(run.queries for run in runs))
