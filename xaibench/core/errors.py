"""The errors that xaibench raises on purpose, and the checks that several callers share."""

import importlib.util
import numbers
from collections.abc import Collection


class InputError(ValueError):
    """A wrong call. The message names the cause, and the command line exits with status 2.

    Example:
        >>> xb.make_space("funnel", dim=1)
        Traceback (most recent call last):
        xaibench.core.errors.InputError: The dimension must be a whole number from 2 to 4,096...
    """


class InvalidAnswer(InputError):
    """What a method answered, or passed to a conversion, cannot be a ranking."""


class WrongKey(InputError):
    """An answer shows a flip that the space's key missed. It is no fault of the method's."""


class BudgetExhausted(RuntimeError):
    """A batch of rows would pass the budget. None of it was spent.

    Example:
        >>> problem = xb.make_space("plane", dim=4).problem(budget=10)
        >>> try:
        ...     problem.predict(problem.background)
        ... except xb.BudgetExhausted:
        ...     print(problem.remaining)
        10
    """


def check_choice(what: str, value: object, choices: Collection[object]) -> None:
    """Refuse a value that is not one of the choices."""
    if value not in list(choices):
        listed = ", ".join(map(str, choices))
        raise InputError(f"Unknown {what} {value!r}: choose from {listed}.")


def check_integer(what: str, value: object, low: int, high: int) -> int:
    """Return the value as an int, or refuse it unless it is a whole number from low to high."""
    whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (whole and low <= int(value) <= high):  # type: ignore[call-overload]
        raise InputError(f"{what} must be a whole number from {low:,} to {high:,}, not {value!r}.")
    return int(value)  # type: ignore[call-overload, no-any-return]


def require_extra(feature: str, extra: str, *modules: str) -> None:
    """Refuse, with the install command, unless the modules of an optional extra are installed."""
    if not all(importlib.util.find_spec(module) for module in modules):
        raise InputError(
            f'{feature} needs the "{extra}" extra: run pip install ".[{extra}]" in a clone of '
            "xaibench."
        )
