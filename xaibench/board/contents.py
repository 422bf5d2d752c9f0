"""What the site and the board's README say about the entries, the suites and who leads them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict
from urllib.parse import quote, urlencode

from threadpoolctl import threadpool_limits

from xaibench.board.checked import Checked
from xaibench.board.standings import ALL, CLOSE, TrackData, quote_csv, tracks_of
from xaibench.core.kinds import KINDS, Kind
from xaibench.core.model import ACCESS
from xaibench.results.kinds import shown_with
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

OURS = "Our own method, designed with these families in view."
STATUSES = {
    "verified": (
        "A maintainer ran the code again, with no access to the answer key unless it is a "
        "reference. It matched a sample of these answers, and did as well on fresh spaces."
    ),
    "self-reported": "The scores were recomputed from its answers, but its code was not run again.",
}
FAILED = ", ".join(f"{score.title} {score.failed:g}" for score in SCORES.values())


class Place(NamedTuple):
    """An entry on a track, by the overall score that ranks the suite. A reference has no rank."""

    row: int
    name: str
    mean: str
    rank: int | None
    close: bool
    self_reported: bool


class Leaders(TypedDict):
    """A suite at a glance. ``kinds`` has the best of each, each with its own references."""

    budget: str
    first: Place
    second: Place | None
    kinds: list[tuple[str, Place]]


@dataclass(frozen=True)
class Contents:
    """The entries by name, and the tracks of each suite that an entry names, by budget."""

    entries: dict[str, Checked]
    tracks: dict[str, dict[int, TrackData]]

    @classmethod
    def of(cls, entries: list[Checked]) -> "Contents":
        by_name = {checked.entry.name: checked for checked in entries}
        # The bootstrap's products are small, so more threads would only wait for each other.
        with threadpool_limits(1):
            tracks = {suite: found for suite in SUITES if (found := tracks_of(suite, entries))}
        return cls({name: by_name[name] for name in sorted(by_name, key=str.lower)}, tracks)

    def opening_budget(self, suite: str) -> int:
        """The headline budget, unless only another has an entry to rank."""
        tracks, headline = self.tracks[suite], SUITES[suite].budget_per_dim
        return min(tracks, key=lambda b: (not _ranked_count(tracks[b]), b != headline, b))

    def places(self, suite: str, budget: int, among: str = ALL) -> list[Place]:
        """The ranked entries of one kind, or of all, best first, and then its references."""
        track = self.tracks[suite][budget]
        if not track["rows"]:
            return []
        scored = track["groups"][ALL]["scores"][SUITES[suite].ranked_by]
        ranking = scored["rankings"][among]

        def place(row: int, rank: int | None = None, gap: str = "") -> Place:
            name, mean = track["rows"][row]["name"], scored["figures"][row].split()[0]
            return Place(row, name, mean, rank, gap == CLOSE, not track["rows"][row]["verified"])

        ranked = map(place, ranking["rows"], ranking["ranks"], [*ranking["gaps"], ""])
        return [*ranked, *map(place, track["references"])]

    def leaders(self) -> Iterator[tuple[str, Leaders]]:
        for suite in self.tracks:
            budget = self.opening_budget(suite)
            if ranked := [place for place in self.places(suite, budget) if place.rank]:
                second = ranked[1] if len(ranked) > 1 else None
                kinds = list(self._best_of_kinds(suite, budget))
                title = self.tracks[suite][budget]["title"]
                yield suite, Leaders(budget=title, first=ranked[0], second=second, kinds=kinds)

    def local(self) -> dict[str, str]:
        """Where published entries surround the reader's own: those, with a view that shows each."""
        if not any(checked.published for checked in self.entries.values()):
            return {}
        views = {}
        for name, checked in self.entries.items():
            if not checked.published:
                run = (checked.current or checked.entry.runs)[0]
                views[name] = "#" + urlencode({"suite": run.suite, "budget": run.budget_per_dim})
        return views

    def for_script(self, repository: str | None) -> dict[str, Any]:
        """All that the page's script picks from."""
        local = self.local()
        return {
            "ours": OURS,
            "scores": {
                name: {
                    "title": score.title.capitalize(),
                    "meaning": score.meaning,
                    "direction": score.direction,
                    "higher_is_better": score.higher_is_better,
                }
                for name, score in SCORES.items()
            },
            "kinds": {kind: {"title": f"{kind.capitalize()} methods"} for kind in KINDS},
            "suites": {suite: self._describe_suite(suite) for suite in self.tracks},
            # A list, because JavaScript would move a name such as "7" to the front of an object.
            "entries": [
                _describe_entry(checked, name in local, repository)
                for name, checked in self.entries.items()
            ],
        }

    def _best_of_kinds(self, suite: str, budget: int) -> Iterator[tuple[str, Place]]:
        for kind in KINDS:
            places = self.places(suite, budget, kind)
            if places and places[0].rank:
                yield kind, places[0]
                for place in places:
                    if not place.rank and _shown_with(self.entries[place.name]) == [kind]:
                        yield "reference", place

    def _describe_suite(self, name: str) -> dict[str, Any]:
        suite = SUITES[name]
        return {
            "title": suite.title,
            "revision": suite.revision,
            "access": ACCESS[suite.access],
            "credit": suite.credit,
            "families": suite.families,
            "dims": suite.dims,
            "ranked_by": suite.ranked_by,
            "headline": suite.budget_per_dim,
            "opening_budget": self.opening_budget(name),
            "tracks": self.tracks[name],
        }


def _ranked_count(track: TrackData) -> int:
    return len(track["rows"]) - len(track["references"])


def _shown_with(checked: Checked) -> list[Kind]:
    """The kinds in whose tables an entry stands."""
    entry = checked.entry
    own_kind = "reference" if entry.baseline else entry.kind
    return [kind for kind in KINDS if shown_with(kind, entry.name, own_kind)]


def _describe_entry(checked: Checked, local: bool, repository: str | None) -> dict[str, Any]:
    entry = checked.entry
    texts = {"name": entry.name, "author": entry.author, "description": entry.description}
    # A built-in entry's folder holds no code, and a local one is not in the repository.
    linked = repository and not local and not entry.built_in
    folder = f"{repository}/tree/HEAD/leaderboard/entries/{quote(entry.name)}"
    return texts | {
        "csv": [quote_csv(text) for text in texts.values()],
        "url": entry.url,
        "folder": folder if linked else None,
        "version": entry.method.version,
        "kind": entry.kind,
        "shown_with": _shown_with(checked),
        "reference": entry.baseline,
        "ours": entry.ours,
        "local": local,
    }
