"""The budget of one Problem. Every row that a method sends passes through here."""

import os
import threading
import uuid
import weakref
from typing import Any

from xaibench.core.arrays import Floats, Integers
from xaibench.core.errors import BudgetExhausted, InputError
from xaibench.core.model import Model
from xaibench.core.nearest_flips import NearestFlips

NO_GRADIENTS = (
    "This model gives no gradients. The gradient suite has them: run with --suite gradient, or "
    'suite="gradient" in Python, or make the space with gradients=True.'
)
_OTHER_PROCESS = (
    "A Problem can be queried only in the process that received it, where its budget is counted. "
    'Use threads instead, as with joblib.Parallel(prefer="threads"), or n_jobs=1.'
)


class Meter:
    """Counts each row once, whichever thread or copy of the problem sends it.

    A query that fails costs nothing. A copy of a meter, also by way of a pickle, is the meter
    itself. In another process, forked or not, nothing could count the rows, so it refuses them.
    """

    def __init__(self, model: Model, budget: int, nearest_flips: NearestFlips) -> None:
        self.remaining, self.calls = budget, 0
        self._model, self._budget, self._nearest_flips = model, budget, nearest_flips
        self._process, self._lock = os.getpid(), threading.Lock()
        self._token: str | None = None

    def labels(self, rows: Floats) -> Integers:
        with self._local_lock():
            labels = self._model.labels(self._affordable(rows))
            self._charge(rows, labels)
        return labels

    def probabilities(self, rows: Floats) -> Floats:
        with self._local_lock():
            probabilities = self._model.probabilities_or_labels(self._affordable(rows))
            self._charge(rows, probabilities[:, 1])
        return probabilities

    def gradients(self, rows: Floats) -> tuple[Floats, Floats]:
        if self._model.gradients is None:
            raise InputError(NO_GRADIENTS)
        with self._local_lock():
            probabilities, slopes = self._model.gradients(self._affordable(rows))
            self._charge(rows, probabilities[:, 1])
        return probabilities, slopes

    def flips_seen(self) -> Floats:
        with self._local_lock():
            return self._nearest_flips.rows()

    def _local_lock(self) -> threading.Lock:
        # Checked first, since a fork may have copied the lock while another thread held it.
        if os.getpid() != self._process:
            raise InputError(_OTHER_PROCESS)
        return self._lock

    def _affordable(self, rows: Floats) -> Floats:
        if len(rows) > self.remaining:
            raise BudgetExhausted(
                f"A query of {len(rows):,} rows passes the budget: {self.remaining:,} of "
                f"{self._budget:,} are left. Size each batch by problem.remaining, or catch "
                "xb.BudgetExhausted and return xb.Ranking.from_queries(problem)."
            )
        return rows

    def _charge(self, rows: Floats, outputs: Floats | Integers) -> None:
        self.remaining -= len(rows)
        self.calls += 1
        self._nearest_flips.note(rows, outputs)

    def __reduce__(self) -> tuple[Any, ...]:
        self._token = self._token or uuid.uuid4().hex
        _copied[self._token] = self
        return _find_meter, (self._token, self.remaining, self.calls)


class _DistantMeter(Meter):
    """What a pickled meter becomes in another process. It can be read, but holds no model."""

    def __init__(self, token: str, remaining: int, calls: int) -> None:
        self._token, self.remaining, self.calls = token, remaining, calls

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise InputError(_OTHER_PROCESS)


_copied: weakref.WeakValueDictionary[str, Meter] = weakref.WeakValueDictionary()


def _find_meter(token: str, remaining: int, calls: int) -> Meter:
    return _copied.get(token) or _DistantMeter(token, remaining, calls)
