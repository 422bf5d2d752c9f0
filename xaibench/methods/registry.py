"""The built-in methods by name. Each is imported only when it is asked for."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, cast

from xaibench.core.errors import check_choice, require_extra

if TYPE_CHECKING:
    from xaibench.core.problem import Problem
    from xaibench.core.ranking import Ranking

Method: TypeAlias = Callable[["Problem"], "Ranking"]


@dataclass(frozen=True)
class BuiltIn:
    """What is known of a method without importing it.

    An extra has the name of the module that it installs. Raise ``version`` when answers change.
    """

    summary: str
    extra: str | None = None
    baseline: bool = False
    version: str = "1"


METHODS = {
    "dfest-plus": BuiltIn("DFEST guided by a model of the distances that it has measured"),
    "dfest": BuiltIn("A search on the n-sphere, then A* over neighbouring clusters"),
    "rays": BuiltIn("RayS: block changes of sign, kept when the ray flips sooner"),
    "growing-spheres": BuiltIn("Growing Spheres: counterfactuals from widening shells"),
    "hopskipjump": BuiltIn("The HopSkipJump boundary attack, through ART", extra="art"),
    "lime": BuiltIn("LIME's linear surrogate, through lime"),
    "shap": BuiltIn("Shapley values against rows that flip, through shap"),
    "shapiq": BuiltIn("Shapley interactions of order 2, through shapiq", extra="shapiq"),
    "random": BuiltIn("Uniform random clusters, with no query", baseline=True),
    "empty": BuiltIn("No answer: the score of having learned nothing", baseline=True),
}
DEFAULT_METHODS = ("dfest", "lime", "shap", "random", "empty")


def get_method(name: str) -> Method:
    """A built-in method, as a callable from ``Problem`` to ``Ranking``."""
    check_choice("method", name, METHODS)
    if extra := METHODS[name].extra:
        require_extra(name, extra, extra)
    identifier = name.replace("-", "_")
    module = importlib.import_module(f"xaibench.methods.{identifier}")
    return cast(Method, getattr(module, identifier))
