import itertools

import numpy as np

import xaibench as xb
from xaibench.results.records import Manifest
from xaibench.spaces.suites import SUITES


def row(method="a", loss=0.5, **fields):
    made = {"method": method, "kind": None, "suite": "standard", "revision": 1, "family": "funnel"}
    made |= {"dim": 2, "instance": 0, "seed": 0, "budget_per_dim": 100, "budget": 200}
    made |= {"access": "labels", "exact": True, "max_order": fields.get("dim", 2), "order": 1}
    made |= {"status": "ok", "loss": loss, "precision": 1 - loss, "regret": loss}
    return (
        made | {"first_regret": loss, "queries": 200, "seconds": 0.1, "clusters": ["+0"]} | fields
    )


def results_of(*rows, **manifest):
    return xb.Results(rows, Manifest(**manifest))


def suite_rows(method="a", loss=0.5, suite="standard", noise=0, axes=None, **fields):
    """Made-up rows for each space of a suite, or of other ``axes``."""
    base, rng = SUITES[suite], np.random.default_rng(list(method.encode()))
    spaces = {"family": base.families, "dim": base.dims, "instance": base.instances} | (axes or {})
    common = {"suite": suite, "access": base.access, "budget_per_dim": base.budget_per_dim}
    return [
        row(
            method,
            loss + noise * rng.random(),
            **common | fields | dict(zip(spaces, space, strict=True)),
        )
        for space in itertools.product(*spaces.values())
    ]
