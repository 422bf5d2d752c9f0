"""The built-in methods by name. Each is imported only when it is asked for."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, cast

from xaibench.core.errors import InputError, check_choice, require_extra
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
        extra: The optional extra that it needs.
        reads_key: Whether it is given the space, key and all, so that it is no method.
        ours: Whether it is this project's own design, made with the suites in view.
        version: Raise it when answers change.
    """

    summary: str
    kind: Kind | None
    needs: "Access" = "labels"
    extra: str | None = None
    reads_key: bool = False
    ours: bool = False
    version: str = "1"

    @property
    def baseline(self) -> bool:
        return self.kind is None


def _captum(summary: str) -> BuiltIn:
    return BuiltIn(f"{summary}, through Captum", "attribution", needs="gradients", extra="torch")


METHODS = {
    "dfest-plus": BuiltIn(
        "Bayesian optimisation over rays, or DFEST with bolder descents where many features move",
        "search",
        ours=True,
        version="2",
    ),
    "dfest": BuiltIn("A search on the n-sphere, then A* over neighbouring clusters", "search"),
    "rays": BuiltIn(
        "RayS: block changes of sign, kept when the ray flips sooner", "search", version="2"
    ),
    "random-rays": BuiltIn(
        "Random clusters, each tried once at the k-th distance and bisected if it flips", "search"
    ),
    "growing-spheres": BuiltIn(
        "Growing Spheres: counterfactuals from widening shells", "counterfactual", version="2"
    ),
    "hopskipjump": BuiltIn(
        "The HopSkipJump boundary attack, through ART", "counterfactual", extra="art", version="2"
    ),
    "dice": BuiltIn(
        "DiCE's random search for counterfactuals, through dice-ml", "counterfactual", extra="dice"
    ),
    "wachter": BuiltIn(
        "Wachter's gradient search for counterfactuals", "counterfactual", needs="gradients"
    ),
    "lime": BuiltIn("LIME's linear surrogate, through lime", "attribution"),
    "shap": BuiltIn("Shapley values against rows that flip, through shap", "attribution"),
    "shapiq": BuiltIn(
        "Shapley interactions of order 2, through shapiq", "attribution", extra="shapiq"
    ),
    "saliency": _captum("The gradient at the source"),
    "smoothgrad": _captum("SmoothGrad: the mean gradient around the source"),
    "integrated-gradients": _captum("Integrated Gradients from rows that flip"),
    "ideal-slopes": BuiltIn(
        "Slopes made from the key: what one attribution vector can reach", None, reads_key=True
    ),
    "random": BuiltIn("Uniform random clusters, with no query", None),
    "empty": BuiltIn("No answer: the score of having learned nothing", None),
}
DEFAULT_METHODS = ("dfest", "lime", "shap", "random", "empty")
_MODULES_OF_EXTRA = {
    "art": ["art"],
    "dice": ["dice_ml"],
    "shapiq": ["shapiq"],
    "torch": ["torch", "captum"],
}


def require_installed(name: str) -> None:
    """Refuse a built-in method, with the install command, if the extra that it needs is missing."""
    if extra := METHODS[name].extra:
        require_extra(name, extra, *_MODULES_OF_EXTRA[extra])


def get_method(name: str) -> Method:
    """A built-in method, as a function from ``Problem`` to ``Ranking``.

    Args:
        name: A name that ``xaibench list`` shows, such as ``"lime"``.

    Example:
        >>> space = xb.make_space("plane", dim=4)
        >>> answer = xb.get_method("rays")(space.problem(budget=400))
        >>> answer.strings[0] == space.truth().strings[0]
        True
    """
    check_choice("method", name, METHODS)
    if METHODS[name].reads_key:
        raise InputError(
            f"{name} is made from the key, so it is no method and cannot answer a problem. To see "
            f'it as a reference row, name it in a run: xb.run(["lime", "{name}"]).'
        )
    require_installed(name)
    identifier = name.replace("-", "_")
    module = importlib.import_module(f"xaibench.methods.{identifier}")
    return cast(Method, getattr(module, identifier))
