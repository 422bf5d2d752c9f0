"""The board's README: each suite's main table, from the same figures as the site."""

from collections.abc import Iterator
from urllib.parse import quote

from xaibench.board.checked import Checked
from xaibench.board.contents import FAILED, OURS, STATUSES, Contents
from xaibench.board.standings import ALL, CLOSE
from xaibench.core.kinds import KINDS
from xaibench.results.escape import escape_markdown
from xaibench.scoring.scores import SCORES
from xaibench.spaces.suites import SUITES

GENERATED = "Written by xaibench leaderboard, which will overwrite any edit."
_INTRODUCTION = """\
Which features, moved together, flip a model's label soonest? Each method queries a model and
answers with a ranking of *clusters*, the directions in which features can move. Every score here is
recomputed from those answers, against the exact truth. d is the number of features, and a budget of
100·d is 100 queries for each.

`xaibench leaderboard` builds the full site, with every budget, family and score."""


def render_readme(contents: Contents) -> str:
    parts = [f"<!-- {GENERATED} -->", "# Leaderboard", _INTRODUCTION]
    for suite in contents.tracks:
        parts += _suite(contents, suite, contents.opening_budget(suite))
    parts += ["## How to read the tables", "\n".join(_key())]
    if unranked := list(_unranked(contents)):
        parts += ["## Runs with no score", "\n".join(unranked)]
    if contents.entries:
        parts += ["## Entries", "\n".join(map(_about, contents.entries.values()))]
    if credits := dict.fromkeys(filter(None, (SUITES[name].credit for name in contents.tracks))):
        parts += ["## Data", *map(escape_markdown, credits)]
    return "\n\n".join(parts) + "\n"


def _suite(contents: Contents, name: str, budget: int) -> Iterator[str]:
    suite, track = SUITES[name], contents.tracks[name][budget]
    if track["rows"]:
        score = SCORES[suite.ranked_by]
        yield f"## {suite.title}"
        yield (
            f"{suite.summary}. Suite `{name}`, revision {suite.revision}, at {track['title']} "
            f"queries. Ranked by **{score.title}**, which is also shown for each d: "
            f"{score.direction}."
        )
        yield "\n".join(_table(contents, name, budget))


def _table(contents: Contents, suite: str, budget: int) -> Iterator[str]:
    track, ranked_by = contents.tracks[suite][budget], SUITES[suite].ranked_by
    columns = track["tables"][ALL]["breakdowns"]["dim"]
    others = [score for score in SCORES if score != ranked_by]
    in_kind = {p.name: p.rank for kind in KINDS for p in contents.places(suite, budget, kind)}

    def figures(group: str, score: str, row: int) -> list[str]:
        return track["groups"][group]["scores"][score]["figures"][row].split()

    numeric = [
        f"{SCORES[ranked_by].title} (95%)",
        *(column["title"].replace(" ", "") for column in columns),
        *(SCORES[score].title for score in others),
        "failures",
    ]
    yield _line(["#", "method", "# in kind", *numeric, "status"])
    yield _line(["--:", "---", "---", *["--:"] * len(numeric), "---"])
    for place in contents.places(suite, budget):
        checked = contents.entries[place.name]
        kind = checked.entry.kind or ""
        yield _line(
            [
                f"{place.rank} {CLOSE}" if place.close else str(place.rank or ""),
                _linked_name(checked) + (" (ours)" if checked.entry.ours else ""),
                f"{kind and in_kind[place.name]} {kind}".strip() if place.rank else "reference",
                "**{}** ({}–{})".format(*figures(ALL, ranked_by, place.row)),
                *(figures(column["group"], ranked_by, place.row)[0] for column in columns),
                *(figures(ALL, score, place.row)[0] for score in others),
                str(track["groups"][ALL]["failures"][place.row]),
                "self-reported" if place.self_reported else "verified",
            ]
        )


def _key() -> Iterator[str]:
    for score in SCORES.values():
        yield f"- **{score.title}**: {score.meaning} {score.direction.capitalize()}."
    yield f"- **{CLOSE}**: Not significantly ahead of the next entry, by a paired 95% interval."
    yield "- **reference**: A row to compare with, which is never ranked."
    yield f"- **ours**: {OURS}"
    yield f"- **failures**: Spaces with no valid answer. They stay in the means, with {FAILED}."
    for status, meaning in STATUSES.items():
        yield f"- **{status}**: {meaning}"


def _unranked(contents: Contents) -> Iterator[str]:
    for suite, tracks in contents.tracks.items():
        for track in tracks.values():
            for note in track["unranked"]:
                name, reason = escape_markdown(note["name"]), escape_markdown(note["reason"])
                yield f"- **{name}**, {suite} at {track['title']}: {note['status']}. {reason}"


def _linked_name(checked: Checked) -> str:
    name = escape_markdown(checked.entry.name)
    return name if checked.published else f"[{name}](entries/{quote(checked.entry.name)})"


def _about(checked: Checked) -> str:
    entry = checked.entry
    name = escape_markdown(entry.name)
    title = f"[{name}](<{entry.url}>)" if entry.url else name
    author = f", by {escape_markdown(entry.author)}" if entry.author else ""
    description = f": {escape_markdown(entry.description)}" if entry.description else ""
    return f"- **{title}**{author}{description}"


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"
