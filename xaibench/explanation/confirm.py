"""The last checks, by the model's own labels: each answer flips, and needs all its changes."""

from typing import Any

import numpy as np

from xaibench.core.arrays import Floats
from xaibench.explanation.grid import Grid
from xaibench.explanation.oracle import Oracle
from xaibench.explanation.pool import Pool

# After this many calls, only what would become the first answer is worth another.
_CALLS_FOR_ALTERNATIVES = 3


def confirm(
    grid: Grid, oracle: Oracle, pool: Pool, k: int, doubtful: Floats
) -> tuple[Floats, list[Any]] | None:
    """Up to k of the pool's leaders, less their needless changes, and the label of each.

    Returns None if the search must go on: a doubtful point flips, or the probabilities were wrong
    about a leader. The pool then holds what the labels showed.
    """
    confirmed, labels_of = Pool(grid, k, grid.dim), {}
    waiting, calls = list(pool.leaders), 0
    doubtful = doubtful[: oracle.remaining]
    while (trials := _next_trials(grid, oracle, waiting, len(doubtful))) or len(doubtful):
        sent = np.vstack([doubtful, *trials])
        labels = oracle.labels(sent)
        flips, calls = oracle.is_flip(labels), calls + 1
        starts = np.cumsum([len(doubtful), *map(len, trials)])[:-1]
        if flips[: len(doubtful)].any() or (oracle.trusting and not flips[starts].all()):
            if oracle.trusting:
                oracle.trusting = False
                pool.clear()
            pool.add(np.vstack([confirmed.leaders, sent[flips]]))
            return None
        doubtful, passed = doubtful[:0], []
        for start, trial in zip(starts, trials, strict=True):
            simpler = trial[1:][flips[start + 1 : start + len(trial)]]
            if len(simpler):
                waiting.append(simpler[grid.distances(simpler).argmin()])
            elif flips[start]:
                labels_of[trial[0].tobytes()] = labels[start : start + 1].tolist()[0]
                passed.append(trial[0])
        confirmed.add(np.reshape(passed, (-1, grid.dim)))
        bar = confirmed.nearest if calls >= _CALLS_FOR_ALTERNATIVES else confirmed.bar
        distances = grid.distances(np.reshape(waiting, (-1, grid.dim)))
        waiting = [waiting[place] for place in np.argsort(distances) if distances[place] < bar]
    return confirmed.leaders, [labels_of[point.tobytes()] for point in confirmed.leaders]


def _next_trials(grid: Grid, oracle: Oracle, waiting: list[Floats], rows: int) -> list[Floats]:
    """Take as many waiting points as fit in a call that has ``rows`` already."""
    trials: list[Floats] = []
    while waiting and not (trials and rows > oracle.rows_in_a_call):
        trial = _with_changes_undone(grid, waiting.pop(0))
        if rows + len(trial) <= oracle.remaining:
            trials.append(trial)
            rows += len(trial)
    return trials


def _with_changes_undone(grid: Grid, point: Floats) -> Floats:
    """The point, then the point without each change, and without its 2, 4, 8… shortest."""
    changed = np.flatnonzero(point != grid.source)
    changed, count = changed[np.argsort(np.abs(grid.lengths(point)[changed]))], len(changed)
    several = 2 ** np.arange(1, (count - 1).bit_length())
    singly = np.eye(count + (count > 1), count, -1, dtype=np.bool_)
    undone = np.vstack([singly, np.arange(count) < several[:, None]])
    points = np.tile(point, (len(undone), 1))
    points[:, changed] = np.where(undone, grid.source[changed], point[changed])
    # Where a level was dropped, it may be enough to switch the old level off and no other on.
    groups = changed[(grid.dropped[changed] > 0) & (point != grid.dropped)[changed]]
    switched_off = np.tile(point, (len(groups), 1))
    switched_off[np.arange(len(groups)), groups] = grid.dropped[groups]
    return np.vstack([points, switched_off])
