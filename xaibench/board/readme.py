"""The board's README: each suite's headline table, from the same data as the site."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from xaibench.results.escape import escape_markdown

GENERATED = "Written by xaibench leaderboard, which will overwrite any edit."
_INTRODUCTION = """\
Ranking loss by dimension: **lower is better**, and `empty` marks having learned nothing. Every
score is recomputed from the entry's answers. `xaibench leaderboard` builds the full site, with
every budget, family and score.

- **verified**: the method was run again, gave the same answers, and held up on fresh instances.
- **self-reported**: its answers were rescored, but its code has not been run again.
- **≈**: not significantly ahead of the next entry (paired 95% bootstrap interval).
- A failed cell counts as loss 1."""


def render_readme(data: dict[str, Any]) -> str:
    entries = {entry["name"]: entry for entry in data["entries"]}
    parts = [f"<!-- {GENERATED} -->", "# Leaderboard", _INTRODUCTION]
    for name, suite in data["suites"].items():
        tracks = [track for track in data["tracks"] if track["suite"] == name]
        for track in [each for each in tracks if each["budget"] == suite["headline"]] or tracks:
            title = f"## {name} (revision {suite['revision']}), {track['budget']:,}·d queries"
            parts += [title, "\n".join(_table(track, entries))]
    if unranked := [line for entry in entries.values() for line in _unranked(entry)]:
        parts += ["## Not ranked", "\n".join(unranked)]
    if entries:
        parts += ["## Entries", "\n".join(map(_about, entries.values()))]
    return "\n\n".join(parts) + "\n"


def _table(track: dict[str, Any], entries: dict[str, Any]) -> Iterator[str]:
    view = track["views"]["all/all"]
    loss = view["loss"]
    *dims, _ = loss["columns"]
    means, lows, highs = loss["columns"]["overall"]
    ranks = dict(zip(loss["order"], loss["ranks"], strict=True))
    baselines = sorted(set(range(len(means))) - set(ranks), key=means.__getitem__)
    yield _line(["#", "method", *dims, "overall (95%)", "precision", "failures", "status"])
    yield _line(["--:", "---", *["--:"] * (len(dims) + 3), "---"])
    for at in (*ranks, *baselines):
        entry = entries[track["entries"][at]]
        yield _line(
            [
                f"{ranks[at]}{' ≈' * (at in loss['close'])}" if at in ranks else "baseline",
                f"[{escape_markdown(entry['name'])}](entries/{quote(entry['name'])})",
                *(_number(loss["columns"][dim][0][at]) for dim in dims),
                f"**{_number(means[at])}** ({_number(lows[at])}–{_number(highs[at])})",
                _number(view["precision"]["columns"]["overall"][0][at]),
                str(view["failures"]["overall"][at]),
                "verified" if entry["verified"] else "self-reported",
            ]
        )


def _unranked(entry: dict[str, Any]) -> Iterator[str]:
    def start(track: dict[str, Any]) -> str:
        name = escape_markdown(entry["name"])
        return f"- {name}, {track['suite']} at {track['budget_per_dim']:,}·d:"

    for run in entry["outdated"]:
        yield (
            f"{start(run)} outdated. It states loss {run['scores']['loss']:.3f} on revision "
            f"{run['revision']}, which cannot be rescored or compared."
        )
    for note in entry["leftOut"]:
        yield f"{start(note)} left out ({escape_markdown(note['reason'])})."


def _about(entry: dict[str, Any]) -> str:
    name = escape_markdown(entry["name"])
    title = f"[{name}](<{entry['url']}>)" if entry["url"] else name
    author = f", by {escape_markdown(entry['author'])}" if entry["author"] else ""
    description = f": {escape_markdown(entry['description'])}" if entry["description"] else ""
    return f"- **{title}**{author}{description}"


def _line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _number(thousandths: int) -> str:
    return f"{thousandths / 1000:.3f}"
