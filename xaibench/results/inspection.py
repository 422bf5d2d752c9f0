"""One cell, explained: its answer beside the truth, by place and by feature."""

from __future__ import annotations

import html
import math
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from xaibench.core.arrays import Clusters, Integers
from xaibench.core.clusters import as_clusters, to_strings
from xaibench.core.errors import InputError
from xaibench.core.model import ACCESS
from xaibench.core.ranking import Ranking
from xaibench.core.space import Space
from xaibench.core.wording import LONGEST_STRING, difference, feature_name, moved_features
from xaibench.results.numbers import decimal
from xaibench.results.records import MODEL_SUITE, Manifest, ModelFacts, Row, scores_of
from xaibench.results.tables import Table, write_tables
from xaibench.scoring.score import graded
from xaibench.scoring.scores import SCORES
from xaibench.spaces.registry import FAMILIES, build_space
from xaibench.spaces.suites import SUITES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SpaceMaker: TypeAlias = Callable[[str, int, int], Space]

_MOST_FEATURES_PRINTED = 24


class Inspection:
    """What ``Results.inspect`` gives. Print it, or call ``plot``.

    Attributes:
        row: The cell, as it is stored.
        space: Its space.
        truth: The true clusters, with ties in the order that suits the answer.
        answer: The answer's clusters, each with the distance at which it really flips.
        score: The answer's scores.
        penalties: What each place of the truth adds to the loss, before that is divided.

    Example:
        >>> results = xb.run("dfest", families="plane", dims=4, instances=1, jobs=0)
        >>> results.inspect("dfest").places["penalty"].tolist()
        [0, 0, 0, 0, 0, 0, 0, 0]
    """

    def __init__(self, row: Row, space: Space, manifest: Manifest, *, worst_of: int = 1) -> None:
        self.row, self.space, self._worst_of = row, space, worst_of
        if space.dim != row["dim"]:
            raise InputError(f"That space has {space.dim} features, and the cell {row['dim']}.")
        clusters = as_clusters(row["clusters"], space.dim)
        self.score, self.truth, self.penalties = graded(space, clusters)
        clusters = clusters[: len(self.truth)]
        self.answer = Ranking(clusters, space.flip_distance(clusters))
        # An unknown score is NaN, which differs from nothing.
        changed = np.abs(np.subtract(self.score, scores_of(row))) > 1e-6
        if row["status"] == "ok" and changed.any():
            raise InputError(
                f"This is not the space on which the cell was run: on it, the answer does not get "
                f"the stored {list(SCORES)[changed.argmax()]}."
            )
        self.score = self.score if row["status"] == "ok" else scores_of(row)
        self._names = manifest.models.get(row["family"], ModelFacts()).features or None

    @cached_property
    def places(self) -> pd.DataFrame:
        """A row for each place: the true cluster, the answer's, their distances and the penalty.

        The loss charges each true cluster for the answer's cluster that is nearest to it, in
        features and in place. ``matched`` is that one's place, and ``difference`` its faults.
        """
        truth, answer, given = self.truth.clusters, self._padded, len(self.answer)
        places = np.arange(len(truth))
        shifts = np.abs(places[:, None] - places)
        costs = (1 + shifts) * (1 + np.abs(truth[:, None] - answer).sum(axis=2))
        matched = costs.argmin(axis=1)
        blanks = len(truth) - given
        return pd.DataFrame(
            {
                "truth": self.truth.strings,
                "true distance": self.truth.distances,
                "answer": [*self.answer.strings, *[""] * blanks],
                "flip distance": [*self.space.flip_distance(self.answer), *[math.nan] * blanks],
                "penalty": self.penalties,
                "matched": matched + 1,
                "difference": [
                    difference(answer[at], wanted, self._names) if at < given else "is empty"
                    for at, wanted in zip(matched, truth, strict=True)
                ],
            },
            pd.Index(places + 1, name="place"),
        )

    @cached_property
    def features(self) -> pd.DataFrame:
        """A row for each feature that either moves: its sign at each place of each ranking."""
        truth, answer = self.truth.clusters[:, self._moved], self._padded[:, self._moved]
        return pd.DataFrame(
            {
                "truth": to_strings(np.ascontiguousarray(truth.T)),
                "answer": to_strings(np.ascontiguousarray(answer.T)),
                "places that differ": (truth != answer).sum(axis=0),
            },
            pd.Index([feature_name(at, self._names) for at in self._moved], name="feature"),
        )

    def plot(self) -> Figure:
        """Draw the truth above the answer, feature by feature, with distances and penalties.

        Example:
            >>> results = xb.run("random", families="plane", dims=4, instances=1, jobs=0)
            >>> figure = results.inspect("random").plot()
        """
        from xaibench.plots.cell import plot_cell

        return plot_cell(
            self.truth.clusters[:, self._moved],
            self._padded[:, self._moved],
            names=list(self.features.index),
            true_distances=self.places["true distance"].to_numpy(),
            distances=self.places["flip distance"].to_numpy(),
            penalties=self.penalties,
            title=self._title,
        )

    def __repr__(self) -> str:
        tables = write_tables([self._by_place(), self._by_feature()], "table")
        return "\n\n".join([tables, *filter(None, [self.row.get("error")])])

    def _repr_html_(self) -> str:
        # Signs line up only in type of one width.
        return f"<pre>{html.escape(repr(self))}</pre>"

    @cached_property
    def _padded(self) -> Clusters:
        padded = np.zeros_like(self.truth.clusters)
        padded[: len(self.answer)] = self.answer.clusters
        return padded

    @cached_property
    def _moved(self) -> Integers:
        return np.flatnonzero(self.truth.clusters.any(axis=0) | self._padded.any(axis=0))

    @property
    def _title(self) -> str:
        row = self.row
        place = f"{'row' if row['suite'] == MODEL_SUITE else 'instance'} {row['instance']}"
        facts = [f"{row['queries']:,} of {row['budget']:,} queries", f"seed {row['seed']}"]
        facts += [f"given {ACCESS[row['access']]}"] if row["access"] else []
        facts += [] if self.space.exact else ["measured key"]
        scores = [f"{n.replace('_', ' ')} {decimal(v)}" for n, v in self.score._asdict().items()]
        failure = "" if row["status"] == "ok" else f"failed ({row['status']}): "
        worst = f" (the worst of {self._worst_of:,} cells)" if self._worst_of > 1 else ""
        return (
            f"{row['method']} on {row['family']}, d = {row['dim']}, {place}{worst}\n"
            f"{', '.join(facts)}\n{failure}{', '.join(scores)}"
        )

    def _by_place(self) -> Table:
        def written(cluster: Clusters) -> str:
            if self._names or self.space.dim > LONGEST_STRING or not cluster.any():
                return moved_features(cluster, self._names)
            return to_strings(cluster[None])[0]

        rows = []
        for at, line in enumerate(self.places.to_dict("records")):
            distance = line["flip distance"]
            moved = line["matched"] != at + 1
            cause = f"place {line['matched']} {line['difference'] or 'has it'}"
            rows.append(
                [
                    str(at + 1),
                    written(self.truth.clusters[at]),
                    decimal(line["true distance"]),
                    written(self._padded[at]),
                    "never" if distance == math.inf else decimal(distance),
                    str(line["penalty"]),
                    cause if moved or line["difference"] else "",
                ]
            )
        total, divisor = int(self.penalties.sum()), len(self.truth) * self.space.max_order
        notes = [
            "A true cluster's penalty is for the answer's closest match, in features and in place.",
            f"The loss is their sum over places × largest order: {total} / {divisor}."
            if self.row["status"] == "ok"
            else "A failed cell gets the scores above, whatever the penalties.",
        ]
        header = ["place", "truth", "flips at", "answer", "flips at", "penalty", "closest match"]
        return Table(self._title, header, rows, notes)

    def _by_feature(self) -> Table:
        features = self.features.reset_index()
        true = features["truth"].str.strip("0") != ""
        telling = features["places that differ"] + true * len(self.truth)
        shown = features.loc[telling.nlargest(_MOST_FEATURES_PRINTED).index].sort_index()
        rows = [
            [
                str(name),
                *(" ".join(signs.replace("0", ".")) for signs in (truth, answer)),
                str(n or ""),
            ]
            for name, truth, answer, n in shown.itertuples(index=False)
        ]
        hidden = len(features) - len(shown)
        notes = [f"The cell's .features has these and {hidden:,} more."]
        return Table(
            f"Each feature's sign at places 1 to {len(self.truth)}",
            ["feature", "truth", "    answer", "differ"],
            [[name, truth, f"    {answer}", count] for name, truth, answer, count in rows],
            notes if hidden else [],
        )


def rebuild_space(row: Row, manifest: Manifest, live: SpaceMaker | None) -> Space:
    """A row's space. Loading results never runs their code, so only a live run has its own."""
    family, origin = row["family"], manifest.custom_families.get(row["family"])
    built_in = family if row["suite"] in SUITES else origin and origin.spec
    if built_in in FAMILIES:
        current = row["suite"] not in SUITES or row["revision"] == SUITES[row["suite"]].revision
        if row["exact"] is None or not current:
            raise InputError(
                f"Instance {row['instance']} of {family} was another space in the release that "
                "stored this cell, so it cannot be rebuilt."
            )
        return build_space(str(built_in), row["dim"], row["instance"], row["access"] or "labels")
    if live:
        return live(family, row["dim"], row["instance"])
    how = (
        f"xb.model_space(model, x, data, max_order={row['max_order']}), "
        f"where x is row {row['instance']} of the data"
        if row["suite"] == MODEL_SUITE
        else f"your_family({row['dim']}, {row['instance']})"
    )
    raise InputError(
        f"Cannot rebuild {family}, as stored results do not hold your own spaces or model. In "
        f"Python, pass space={how}."
    )
