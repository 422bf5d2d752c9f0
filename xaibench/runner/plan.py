"""A run's options, checked and turned into cells."""

import itertools
import numbers
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from xaibench.core.errors import InputError, check_choice, check_integer
from xaibench.core.limits import (
    MAX_CELLS,
    MAX_VALUES,
    check_budget,
    check_dim,
    check_instance,
    check_seed,
)
from xaibench.core.model import ACCESS, Access, covers
from xaibench.results.records import REFERENCE, Manifest, ModelFacts, Origin, Row, Settings
from xaibench.runner.plugins import Given, Plugin, load_families, load_methods
from xaibench.spaces.registry import check_family
from xaibench.spaces.suites import CUSTOM, SUITES

Numbers: TypeAlias = int | Collection[int]
# A family, a dimension and an instance.
SpaceName: TypeAlias = tuple[str, int, int]

MAX_TIMEOUT = 30 * 24 * 3600


class Cell(NamedTuple):
    family: str
    dim: int
    instance: int
    budget_per_dim: int
    method: str
    seed: int = 0

    @classmethod
    def of(cls, row: Row) -> "Cell":
        space = row["family"], row["dim"], row["instance"]
        return cls(*space, row["budget_per_dim"], row["method"], row["seed"])

    @property
    def space(self) -> SpaceName:
        return self.family, self.dim, self.instance

    @property
    def budget(self) -> int:
        return self.budget_per_dim * self.dim


@dataclass(frozen=True)
class Plan:
    """All that a worker needs in order to run any cell of a run.

    Attributes:
        models: The user's model, by the name of its family, if the run is on one.
        libraries: Modules that every method's process needs, and that are slow to import.
        sealed: Run each method in a process that never holds a space, a key or an instance number.
        quiet: Silence the progress bars that methods draw.
    """

    settings: Settings
    methods: dict[str, Plugin]
    families: dict[str, Plugin]
    models: dict[str, ModelFacts] = field(default_factory=dict)
    libraries: tuple[str, ...] = ()
    sealed: bool = False
    quiet: bool = False

    def __post_init__(self) -> None:
        settings = self.settings
        check_budget(max(settings.budget_per_dim) * max(settings.dims), max(settings.dims))
        if settings.size > MAX_CELLS:
            raise _too_many(f"{settings.size:,}")

    def manifest(self) -> Manifest:
        return Manifest(
            settings=self.settings,
            methods=_origins(self.methods),
            custom_families={} if self.settings.suite in SUITES else _origins(self.families),
            models=self.models,
        )

    def portable(self) -> "Plan":
        """A copy that the standard pickle can send to a worker."""
        return replace(
            self,
            methods={name: plugin.portable() for name, plugin in self.methods.items()},
            families={name: plugin.portable() for name, plugin in self.families.items()},
        )

    def spaces(self) -> Iterator[SpaceName]:
        """Instances change slowest, which keeps the pace even."""
        settings = self.settings
        left_out = {row for model in self.models.values() for row in model.left_out}
        for instance in itertools.filterfalse(left_out.__contains__, settings.instances):
            for family, dim in itertools.product(settings.families, settings.dims):
                yield family, dim, instance

    def cells(self, space: SpaceName) -> list[Cell]:
        settings = self.settings
        rest = itertools.product(settings.budget_per_dim, settings.methods, settings.seeds)
        return [Cell(*space, budget, method, seed) for budget, method, seed in rest]

    def reference_cell(self, space: SpaceName) -> Cell:
        """A cell that costs nothing but its space's key."""
        return Cell(*space, self.settings.budget_per_dim[0], REFERENCE, self.settings.seeds[0])

    def check_access(self, given: Access, by: str) -> None:
        """Refuse a method that needs more than it would be given."""
        for name, plugin in self.methods.items():
            if not covers(given, plugin.needs):
                suite = next(s for s in SUITES if covers(SUITES[s].access, plugin.needs))
                raise InputError(
                    f"{name} needs {plugin.needs}, but {by} gives {ACCESS[given]}. The {suite} "
                    f'suite has them: run it with --suite {suite} (suite="{suite}" in Python).'
                )


def make_plan(
    methods: Given,
    *,
    suite: str = "standard",
    families: Given | None = None,
    dims: Numbers | None = None,
    instances: Numbers | None = None,
    budget_per_dim: Numbers | None = None,
    seed: Numbers = 0,
    timeout: float = 600,
    sealed: bool = False,
) -> Plan:
    """Check the options of ``xb.run``, and fill in from the suite those that are None."""
    check_choice("suite", suite, SUITES)
    base = SUITES[suite]
    chosen_dims = sorted(set(map(check_dim, _listed(dims, base.dims))))
    chosen_instances = choose_instances(instances, base.instances)
    spaces = load_families(base.families if families is None else families, base.access)
    built_in = [family.spec for family in spaces if family.built_in and family.spec]
    for family, dim in itertools.product(built_in, chosen_dims):
        check_family(family, dim, base.access)
    in_suite = all(f.built_in and f.name == f.spec and f.name in base.families for f in spaces)
    plan = plan_on(
        methods,
        spaces,
        suite=suite if in_suite else CUSTOM,
        revision=base.revision,
        access=base.access,
        dims=chosen_dims,
        instances=chosen_instances,
        budget_per_dim=base.budget_per_dim if budget_per_dim is None else budget_per_dim,
        seed=seed,
        timeout=timeout,
    )
    # What a user's family gives is known only once one of its spaces is built.
    if built_in:
        plan.check_access(base.access, f"the {suite} suite")
    return replace(plan, sealed=sealed)


def plan_on(
    methods: Given,
    families: list[Plugin],
    *,
    budget_per_dim: Numbers,
    seed: Numbers,
    timeout: float,
    **of_spaces: object,
) -> Plan:
    """Check what any run has. ``of_spaces`` are the other fields of ``Settings``, checked."""
    if not (isinstance(timeout, numbers.Real) and 0 < timeout <= MAX_TIMEOUT):
        raise InputError(
            f"The timeout must be above 0 and at most {MAX_TIMEOUT:,} seconds, not {timeout!r}."
        )
    budgets = {
        check_integer("The budget per dimension", budget, 1, MAX_VALUES)
        for budget in _listed(budget_per_dim, ())
    }
    seeds = set(map(check_seed, _listed(seed, 0)))
    by_name = {plugin.name: plugin for plugin in load_methods(methods)}
    if by_name.setdefault(REFERENCE, load_methods(REFERENCE)[0]).spec != REFERENCE:
        raise InputError(f"The name {REFERENCE!r} is kept for the reference row: choose another.")
    chosen = {"budget_per_dim": sorted(budgets), "seeds": sorted(seeds), "timeout": timeout}
    names = {"methods": list(by_name), "families": [family.name for family in families]}
    settings = Settings.model_validate(of_spaces | chosen | names)
    return Plan(settings, by_name, {family.name: family for family in families})


def choose_instances(given: Numbers | None, default: range) -> list[int]:
    """A count stands for that many, from 0."""
    if given is not None and not isinstance(given, Collection):
        given = range(check_integer("The number of instances", given, 1, MAX_CELLS))
    return sorted(set(map(check_instance, _listed(given, default))))


def batches_by_method(cells: Iterable[Cell]) -> dict[str, list[list[Cell]]]:
    """Each method's cells, in batches that share a space, so that a worker builds it once."""
    grouped: dict[str, dict[SpaceName, list[Cell]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        grouped[cell.method][cell.space].append(cell)
    return {method: list(batches.values()) for method, batches in grouped.items()}


def _listed(given: Numbers | None, default: Numbers) -> list[object]:
    value = default if given is None else given
    if isinstance(value, str) or not isinstance(value, Collection):
        return [value]
    values: list[object] = list(itertools.islice(value, MAX_CELLS + 1))
    if len(values) > MAX_CELLS:
        raise _too_many("so many")
    if not values:
        raise InputError(
            f"Dimensions, instances, budgets and seeds cannot be empty, as {given!r} is."
        )
    return values


def _too_many(count: str) -> InputError:
    return InputError(
        f"A run of {count} cells is past the limit of {MAX_CELLS:,}: use fewer instances, "
        "dimensions, budgets, seeds or methods."
    )


def _origins(plugins: dict[str, Plugin]) -> dict[str, Origin]:
    return {name: plugin.origin.model_copy(deep=True) for name, plugin in plugins.items()}
