"""The spaces on which ``check`` tries a method."""

from dataclasses import replace
from functools import partial

import numpy as np

from xaibench.core.arrays import Floats, Integers
from xaibench.core.key import every_cluster
from xaibench.core.model import ACCESS, Access, Model
from xaibench.core.space import Space
from xaibench.results.records import Origin
from xaibench.runner.plan import Plan, plan_on
from xaibench.runner.plugins import Given, Plugin
from xaibench.spaces.registry import build_space
from xaibench.spaces.suites import CUSTOM

DIM = 8
BUDGET = 100
MAX_ORDER = 3
INSTANCES = range(1000, 1008)


def trial_plan(methods: Given, timeout: float) -> Plan:
    """A plan with a family ``"VARIANT, ACCESS"`` for each variant and level of access."""
    variants = {"curved": _curved, "limited": _limited} | PLANES
    origin = Origin(spec="check", source_hash="")
    families = [
        Plugin(f"{name}, {access}", origin, partial(partial, build, access=access), built_in=True)
        for name, build in variants.items()
        for access in ACCESS
    ]
    settings = {"suite": CUSTOM, "revision": 1, "access": "labels", "dims": [DIM]}
    options = {"instances": list(INSTANCES), **settings}
    plan = plan_on(methods, families, budget_per_dim=BUDGET, seed=0, timeout=timeout, **options)
    return replace(plan, quiet=True)


def _curved(dim: int, instance: int, access: Access) -> Space:
    return build_space("sphere" if access == "gradients" else "funnel", dim, instance, access)


def _limited(dim: int, instance: int, access: Access) -> Space:
    plane = build_space("plane", dim, instance, access)
    key = replace(plane.answer_key, nearest=partial(every_cluster, dim, MAX_ORDER))
    parts = partial(Space, label=plane.label, black_box=plane.black_box, answer_key=key)
    return parts(plane.source, plane.scale, max_order=MAX_ORDER)


def _plane(dim: int, instance: int, access: Access, *, label: int, own_units: bool) -> Space:
    """A ``plane`` with the label of our choice, in its own units or else in plain ones."""
    plane = build_space("plane", dim, instance, "gradients")
    source, scale = (plane.source, plane.scale) if own_units else (np.zeros(dim), np.ones(dim))
    sign, stretch = (1 if label == plane.label else -1), plane.scale / scale

    def gradients(rows: Floats) -> tuple[Floats, Floats]:
        assert plane.black_box.gradients
        probabilities, slopes = plane.black_box.gradients(plane.source + stretch * (rows - source))
        return probabilities[:, ::sign].copy(), sign * stretch * slopes

    def labels(rows: Floats) -> Integers:
        return plane.predict(plane.source + stretch * (rows - source)) ^ (label ^ plane.label)

    model = Model(labels, lambda rows: gradients(rows)[0], gradients).limited_to(access)
    return Space(source, scale, label=label, black_box=model, answer_key=plane.answer_key)


def plane_name(label: int, own_units: bool) -> str:
    return f"plane with label {label}, in {'its own' if own_units else 'plain'} units"


PLANES = {
    plane_name(label, own): partial(_plane, label=label, own_units=own)
    for own in (False, True)
    for label in (0, 1)
}
