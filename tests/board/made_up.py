"""Boards held in memory, with random cells, so that the page's tests need not rescore anything."""

import zlib

import numpy as np

from xaibench.board.answers import spaces_of
from xaibench.board.checked import CELL, Checked
from xaibench.board.entry import Entry
from xaibench.core.kinds import KINDS
from xaibench.methods.registry import METHODS
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

VERIFIED_ON = "2027-01-02"


def made_up_cells(suite, budget, name, level, failing):
    """Scores near ``level``, which drift with the dimension in a way of the entry's own."""
    dims = np.array([dim for _, dim, _ in spaces_of(SUITES[suite])])
    rng = np.random.default_rng(zlib.crc32(f"{name} {suite} {budget}".encode()))
    drift = np.random.default_rng(zlib.crc32(name.encode())).uniform(-0.08, 0.2)
    cells = np.zeros(len(dims), CELL)
    highest = 3 if SUITES[suite].credit else 12
    cells["order"] = np.random.default_rng(0).integers(1, np.minimum(dims, highest) + 1)
    cells["failed"] = (dims == 2) & (rng.random(len(dims)) < failing)
    for score, definition in SCORES.items():
        centre = level * (1 + drift * np.log2(dims / 16)) * (100 / budget) ** 0.1
        costs = rng.normal(centre, 0.15).clip(0, 1)
        cells[score] = 1 - costs if definition.higher_is_better else costs
        cells[score][cells["failed"]] = definition.failed
    cells["queries"] = budget * dims * rng.uniform(0.5, 1)
    cells["seconds"] = 10 ** rng.uniform(-4, 1)
    return cells


def made_up(name, level, tracks, *, failing=0, outdated=(), verified=(), published=False, **fields):
    """An entry with a run on each of ``tracks``. A built-in method's name makes its entry."""

    def run(track, revision):
        stated = {"revision": revision, "scores": dict.fromkeys(SCORES, 0.5), "failures": 0}
        return {"suite": track[0], "budget_per_dim": track[1], "packages": {}} | stated

    method = {"origin": "source", "spec": "mine.py:mine", "version": "1"}
    if name in METHODS:
        method |= {"origin": "built-in", "spec": name}
        fields |= {"kind": METHODS[name].kind, "description": METHODS[name].summary}
    runs = [run(track, SUITES[track[0]].revision) for track in tracks]
    runs += [run(track, 0) for track in outdated]
    entry = Entry.model_validate({"name": name, "method": method, "runs": runs} | fields)
    cells = {track: made_up_cells(*track, name, level, failing) for track in tracks}
    return Checked(entry, cells, dict.fromkeys(verified, VERIFIED_ON), published)


def built_in(tracks, **options):
    """Every built-in method, verified, with our own in the lead."""

    def level(name, place):
        if METHODS[name].baseline:
            return {"empty": 0.8, "random": 0.9}.get(name, 0.2)
        return 0.05 if METHODS[name].ours else 0.2 + 0.03 * place

    return [
        made_up(name, level(name, place), tracks, verified=tracks, **options)
        for place, name in enumerate(METHODS)
    ]


def crowd(count, tracks, **options):
    """Entries of every kind, so alike that many differences are not significant."""
    kinds = list(KINDS)
    return [
        made_up(
            f"entry {number}",
            0.25 + 0.4 * number / count,
            tracks,
            kind=kinds[number % len(kinds)],
            author=f"Team {number}",
            description="A method that was made up to fill the board",
            **options,
        )
        for number in range(count)
    ]
