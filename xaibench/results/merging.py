"""Put the rows of several runs together, so that only like cells are ever paired."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from xaibench.core.errors import InputError
from xaibench.results.records import Manifest, Origin, Row, read_rows
from xaibench.spaces.registry import FAMILIES
from xaibench.spaces.suites import SUITES

_TRIAL = ("access", "family", "dim", "instance", "seed", "budget_per_dim")


def merged_manifest(manifests: dict[Path, Manifest]) -> Manifest:
    """One manifest for the runs in some files. One name cannot stand for two methods."""
    if len(manifests) == 1:
        return next(iter(manifests.values()))
    merged = Manifest()
    releases: dict[str, str] = {}
    for file, manifest in manifests.items():
        for name, origin in manifest.methods.items():
            release = releases.setdefault(name, manifest.xaibench)
            if merged.methods.setdefault(name, origin).source_hash != origin.source_hash:
                other = f"was run by release {manifest.xaibench}, not {release}, and may be"
                raise InputError(
                    f"Cannot merge {file.parent}: there {name} "
                    f"{'is' if release == manifest.xaibench else other} different code under the "
                    "same name. Run each version under its own name."
                )
        merged.custom_families |= manifest.custom_families
        for name, model in manifest.models.items():
            earlier = merged.models.get(name, model)
            left_out = {
                reason: sorted({*getattr(earlier, reason), *getattr(model, reason)})
                for reason in ("no_flip", "with_gaps")
            }
            merged.models[name] = model.model_copy(update=left_out)
    return merged


def distinct_rows(manifests: dict[Path, Manifest]) -> Iterator[Row]:
    """The rows of some files, each cell once. Runs that contradict each other are refused."""
    revisions: dict[str, int] = {}
    sources: dict[tuple[object, ...], str] = {}
    rebuildable: dict[tuple[object, ...], bool] = {}
    outcomes: dict[tuple[object, ...], int] = {}
    for file, manifest in manifests.items():
        for _, row in read_rows(file):
            suite, family = row["suite"], row["family"]
            if (revision := revisions.setdefault(suite, row["revision"])) != row["revision"]:
                raise InputError(
                    f"Cannot merge revisions {revision} and {row['revision']} of the suite "
                    f"{suite}, as their scores are not comparable: load {file} apart."
                )
            if suite not in SUITES and (origin := manifest.custom_families.get(family)):
                source = origin.spec if origin.spec in FAMILIES else origin.source_hash
                if sources.setdefault((suite, family, row["access"]), source) != source:
                    raise InputError(
                        f"Cannot merge {file.parent}: there {family} is different code or a "
                        "different model under the same name. Load those runs apart."
                    )
            cell = (suite, *map(row.get, _TRIAL), row["method"])
            known = row["exact"] is not None
            if rebuildable.setdefault(cell[:5], known) != known:
                raise InputError(
                    f"Cannot merge {file.parent}: instance {row['instance']} of {family} was "
                    "another space in release 0.1. Load those runs apart."
                )
            if cell not in outcomes:
                outcomes[cell] = _outcome(row)
                yield row
            elif outcomes[cell] != _outcome(row):
                raise InputError(
                    f"{file} has a second, different result of {row['method']} on {family}, "
                    f"d = {row['dim']}, instance {row['instance']}: load those runs apart."
                )


def matching_rows(
    own: Iterable[Row], own_methods: dict[str, Origin], other: Iterable[Row], manifest: Manifest
) -> tuple[list[Row], dict[str, Origin]]:
    """The other rows that were made on the same trials as one's own, and their methods' origins.

    A trial is a space with a budget and a seed. A method that both have is taken once if it is the
    same code or gives the same answers, and otherwise the other one is renamed.
    """
    suites: dict[tuple[object, ...], dict[str, None]] = {}
    outcomes: dict[tuple[object, ...], int] = {}
    for row in own:
        if _is_of_a_suite(row):
            suites.setdefault(_trial(row), {})[row["suite"]] = None
        outcomes[row["method"], row["suite"], _trial(row)] = _outcome(row)
    own_names = {method for method, _, _ in outcomes}

    # A suite that is a part of another, as quick is of standard, has the same trials.
    matched: dict[str, dict[tuple[object, ...], Row]] = {}
    for row in other:
        for suite in suites.get(_trial(row), ()) if _is_of_a_suite(row) else ():
            cells = matched.setdefault(row["method"], {})
            cells[row["method"], suite, _trial(row)] = {**row, "suite": suite}

    rows: list[Row] = []
    origins = {}
    for method, cells in matched.items():
        name, origin = method, manifest.methods.get(method)
        if method in own_names:
            ours = own_methods.get(method)
            same_code = ours and origin and ours.source_hash == origin.source_hash
            if same_code or all(outcomes.get(cell) == _outcome(r) for cell, r in cells.items()):
                rows += [row for cell, row in cells.items() if cell not in outcomes]
                continue
            while name in own_names or name in matched:
                name += " (leaderboard)" if origin and origin.published else " (other)"
        rows += [{**row, "method": name} for row in cells.values()]
        if origin:
            origins[name] = origin
    return rows, origins


def _is_of_a_suite(row: Row) -> bool:
    """Whether a row's family, dimension and instance name the same space in any run."""
    return row["suite"] in SUITES and row["exact"] is not None


def _trial(row: Row) -> tuple[object, ...]:
    return row["revision"], *map(row.get, _TRIAL)


def _outcome(row: Row) -> int:
    return hash((row["status"], row.get("loss"), *row["clusters"]))
