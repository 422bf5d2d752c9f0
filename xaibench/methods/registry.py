"""The built-in methods by name. Each is imported only when it is asked for."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, cast

from xaibench.core.errors import check_choice, require_extra
from xaibench.core.kinds import Kind

if TYPE_CHECKING:
    from xaibench.core.model import Access
    from xaibench.core.problem import Problem
    from xaibench.core.ranking import Ranking

Method: TypeAlias = Callable[["Problem"], "Ranking"]


@dataclass(frozen=True)
class BuiltIn:
    """What is known of a method without importing it.

    Attributes:
        kind: None for a row that is only there to compare with, and is never ranked.
        needs: The least access with which it can run.
        extra: The optional extra that it needs, which has the name of the module that it installs.
        ours: Whether it is this project's own design, made with the suites in view.
        version: Raise it when answers change.
    """

    summary: str
    kind: Kind | None
    needs: "Access" = "labels"
    extra: str | None = None
    ours: bool = False
    version: str = "1"

    @property
    def baseline(self) -> bool:
        return self.kind is None


METHODS = {
    "dfest-plus": BuiltIn(
        "DFEST guided by a model of the distances that it has measured", "search", ours=True
    ),
    "dfest": BuiltIn("A search on the n-sphere, then A* over neighbouring clusters", "search"),
    "rays": BuiltIn("RayS: block changes of sign, kept when the ray flips sooner", "search"),
    "random-rays": BuiltIn(
        "Random clusters, each tried once at the k-th distance and bisected if it flips", "search"
    ),
    "growing-spheres": BuiltIn(
        "Growing Spheres: counterfactuals from widening shells", "counterfactual", version="2"
    ),
    "hopskipjump": BuiltIn(
        "The HopSkipJump boundary attack, through ART", "counterfactual", extra="art", version="2"
    ),
    "lime": BuiltIn("LIME's linear surrogate, through lime", "attribution"),
    "shap": BuiltIn("Shapley values against rows that flip, through shap", "attribution"),
    "shapiq": BuiltIn(
        "Shapley interactions of order 2, through shapiq", "attribution", extra="shapiq"
    ),
    "random": BuiltIn("Uniform random clusters, with no query", None),
    "empty": BuiltIn("No answer: the score of having learned nothing", None),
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
