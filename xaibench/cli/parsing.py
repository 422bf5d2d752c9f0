"""Option values that several commands share."""

from typing import Annotated

from typer import Option

from xaibench.core.errors import InputError

# How a table of results is laid out.
By = Annotated[str, Option(help="Columns by dim, family, budget or order.")]
ScoreName = Annotated[
    str | None,
    Option(help="loss, precision, regret or first_regret. By default, what ranks the suite."),
]
KindName = Annotated[
    str | None, Option(help="Rank only attribution, counterfactual or search methods.")
]
Format = Annotated[str, Option(help="table, markdown, latex, html, csv or json.")]


def parse_list(text: str | None) -> list[str] | None:
    """The items of a comma-separated list. None stays None, for the default."""
    return None if text is None else [item.strip() for item in text.split(",") if item.strip()]


def parse_integers(option: str, text: str | None) -> list[int] | None:
    items = parse_list(text)
    try:
        return None if items is None else [int(item) for item in items]
    except ValueError:
        raise InputError(
            f"{option} takes whole numbers separated by commas, such as 10,100, not {text!r}."
        ) from None


def parse_instances(text: str | None) -> int | range | None:
    """A count, or a range such as ``1000:1020``."""
    if text is None:
        return None
    start, colon, stop = text.partition(":")
    try:
        return range(int(start), int(stop)) if colon else int(text)
    except ValueError:
        raise InputError(
            f"--instances takes a count, or a range such as 1000:1020, not {text!r}."
        ) from None
