"""A run's options, checked and turned into cells."""

import itertools
import numbers
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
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
from xaibench.results.records import REFERENCE, Manifest, Origin, Row, Settings
from xaibench.runner.plugins import Given, Plugin, load_families, load_methods
from xaibench.spaces.suites import CUSTOM, SUITES

Numbers: TypeAlias = int | Collection[int]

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
    def space(self) -> tuple[str, int, int]:
        return self.family, self.dim, self.instance

    @property
    def budget(self) -> int:
        return self.budget_per_dim * self.dim


@dataclass(frozen=True)
class Plan:
    """All that a worker needs in order to run any cell of a run."""

    settings: Settings
    methods: dict[str, Plugin]
    families: dict[str, Plugin]

    def manifest(self) -> Manifest:
        custom = self.settings.suite == CUSTOM
        return Manifest(
            settings=self.settings,
            methods=_origins(self.methods),
            custom_families=_origins(self.families) if custom else {},
        )

    def portable(self) -> "Plan":
        """A copy that the standard pickle can send to a worker."""
        return replace(
            self,
            methods={name: plugin.portable() for name, plugin in self.methods.items()},
            families={name: plugin.portable() for name, plugin in self.families.items()},
        )

    def batches(self) -> Iterator[list[Cell]]:
        """Every cell, in batches that share a space, so that a worker builds its truth once.

        Users' methods go first, on their own: a crash costs a new worker, which then need not warm
        up the built-in methods again. Instances change slowest, which keeps the pace even.
        """
        settings = self.settings
        rivals = [name for name in self.methods if self.methods[name].built_in]
        own = [name for name in self.methods if name not in rivals]
        passes = [own + rivals] if rivals == [REFERENCE] else filter(None, [own, rivals])
        for methods, instance, family, dim in itertools.product(
            passes, settings.instances, settings.families, settings.dims
        ):
            yield [
                Cell(family, dim, instance, budget, method, seed)
                for budget in settings.budget_per_dim
                for method in methods
                for seed in settings.seeds
            ]


def make_plan(
    methods: Given,
    *,
    suite: str = "standard",
    families: Given | None = None,
    dims: Numbers | None = None,
    instances: Numbers | None = None,
    budget_per_dim: Numbers | None = None,
    seed: int = 0,
    timeout: float = 600,
) -> Plan:
    """Check the options of ``xb.run``, and fill in from the suite those that are None."""
    check_choice("suite", suite, SUITES)
    base = SUITES[suite]
    if not (isinstance(timeout, numbers.Real) and 0 < timeout <= MAX_TIMEOUT):
        raise InputError(
            f"The timeout must be above 0 and at most {MAX_TIMEOUT:,} seconds, not {timeout!r}."
        )
    if instances is not None and not isinstance(instances, Collection):
        instances = range(check_integer("The number of instances", instances, 1, MAX_CELLS))
    chosen_instances = sorted(set(map(check_instance, _listed(instances, base.instances))))
    chosen_dims = sorted(set(map(check_dim, _listed(dims, base.dims))))
    budgets = sorted(
        {
            check_integer("The budget per dimension", budget, 1, MAX_VALUES)
            for budget in _listed(budget_per_dim, base.budget_per_dim)
        }
    )
    check_budget(budgets[-1] * chosen_dims[-1], chosen_dims[-1])
    seed = check_seed(seed)

    spaces = load_families(
        base.families if families is None else families, soft=base.access != "labels"
    )
    in_suite = all(f.built_in and f.name == f.spec and f.name in base.families for f in spaces)
    by_name = {plugin.name: plugin for plugin in load_methods(methods)}
    if by_name.setdefault(REFERENCE, load_methods(REFERENCE)[0]).spec != REFERENCE:
        raise InputError(f"The name {REFERENCE!r} is kept for the reference row: choose another.")

    settings = Settings(
        suite=suite if in_suite else CUSTOM,
        revision=base.revision,
        access=base.access,
        methods=list(by_name),
        families=[family.name for family in spaces],
        dims=chosen_dims,
        instances=chosen_instances,
        budget_per_dim=budgets,
        seeds=[seed],
        timeout=timeout,
    )
    if settings.size > MAX_CELLS:
        raise _too_many(f"{settings.size:,}")
    return Plan(settings, by_name, {family.name: family for family in spaces})


def _listed(given: Numbers | None, default: Numbers) -> list[object]:
    value = default if given is None else given
    if isinstance(value, str) or not isinstance(value, Collection):
        return [value]
    values: list[object] = list(itertools.islice(value, MAX_CELLS + 1))
    if len(values) > MAX_CELLS:
        raise _too_many("so many")
    if not values:
        raise InputError(f"Dimensions, instances and budgets cannot be empty, as {given!r} is.")
    return values


def _too_many(count: str) -> InputError:
    return InputError(
        f"A run of {count} cells is past the limit of {MAX_CELLS:,}: use fewer instances, "
        "dimensions, budgets or methods."
    )


def _origins(plugins: dict[str, Plugin]) -> dict[str, Origin]:
    return {name: Origin(spec=p.spec, source_hash=p.source_hash) for name, p in plugins.items()}
